"""The contenders. A way is a function here that takes a Field, does all that is not timed, and gives an Entry."""
