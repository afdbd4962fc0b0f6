# Each NAME.c is the program example-NAME, linked with the shared library as a user's program would be. Those that call
# a driver themselves are built only if there is one to link with.

find_library(KJIT_OPENCL_LIBRARY NAMES OpenCL libOpenCL.so.1 DOC "The OpenCL loader, for an example")

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    if((name STREQUAL inside_cuda AND NOT TARGET emulator) OR (name STREQUAL inside_opencl AND NOT KJIT_OPENCL_LIBRARY))
        continue()
    endif()
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE kjit m)
    add_dependencies(test-examples-run example-${name})
endforeach()

if(KJIT_OPENCL_LIBRARY)
    target_link_libraries(example-inside_opencl PRIVATE ${KJIT_OPENCL_LIBRARY})
endif()

# The emulated driver lends only its name: with no path to it recorded, the example runs on the machine's own.
if(TARGET emulator)
    target_include_directories(example-inside_cuda SYSTEM PRIVATE ${KJIT_CUDA_INCLUDE})
    target_link_options(example-inside_cuda PRIVATE LINKER:--no-as-needed $<TARGET_FILE:emulator>)
    add_dependencies(example-inside_cuda emulator)
endif()
