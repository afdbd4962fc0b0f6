# Each NAME.c is the program example-NAME, linked with the shared library as a user's program would be.

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE kjit)
    add_dependencies(test-examples-run example-${name})
endforeach()
