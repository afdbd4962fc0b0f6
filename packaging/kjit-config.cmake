# Gives the targets kjit::kjit, which is the shared library, and kjit::static.
include("${CMAKE_CURRENT_LIST_DIR}/kjit-targets.cmake")
