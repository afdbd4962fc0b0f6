"""A module for each contender. A way is a function in one, which takes a Workload and gives an Entry."""
