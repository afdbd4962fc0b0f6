# The code that exports carry. `kjit export` joins each source file here with those that it includes, and puts the
# export's name in place of `exported`. They are compiled here only to be checked.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(kj_standalone OBJECT ${sources})
target_include_directories(kj_standalone BEFORE PRIVATE .) # so that base/error.h is the one here

file(GLOB_RECURSE files CONFIGURE_DEPENDS *.c *.h *.cmake)
set(shared base/half.h base/random.h runtime/cuda/api.h runtime/cpu/levels.h runtime/cpu/pages.h runtime/cpu/pool.c
           runtime/cpu/pool.h runtime/cpu/stack.c runtime/cpu/stack.h runtime/opencl/channels.h)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/)
set(STANDALONE_FILES ${files} ${shared} PARENT_SCOPE)
