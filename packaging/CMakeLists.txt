# What is installed, and where. Every path in it is relative, so the prefix may be moved.

install(TARGETS kjit-cli)
install(TARGETS kjit-worker DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/kjit)
install(FILES ${PROJECT_SOURCE_DIR}/include/kjit.h TYPE INCLUDE)
install(TARGETS kjit EXPORT kjit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(SKBUILD) # a wheel needs no more
    return()
endif()

# The static library is one object, so that all names but the API's can be made local to it.
foreach(layer api tuner store runtime codegen base)
    list(APPEND layers kj_${layer})
    list(APPEND objects $<TARGET_OBJECTS:kj_${layer}>)
endforeach()
add_custom_command(
    OUTPUT kjit.o
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o kjit.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden kjit.o
    DEPENDS ${layers} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(kjit-static STATIC ${CMAKE_CURRENT_BINARY_DIR}/kjit.o)
set_target_properties(kjit-static PROPERTIES OUTPUT_NAME kjit EXPORT_NAME static LINKER_LANGUAGE C)
target_link_libraries(kjit-static INTERFACE sqlite3 xxhash pthread m ${CMAKE_DL_LIBS})
install(TARGETS kjit-static EXPORT kjit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(kjit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT kjit NAMESPACE kjit:: FILE kjit-targets.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/kjit)
install(FILES kjit-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/kjit-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/kjit)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_library)
configure_file(kjit.pc.in kjit.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_executable(kjit-manual manual.c)
target_link_libraries(kjit-manual PRIVATE kj_cli)
add_custom_command(OUTPUT kjit.1 COMMAND kjit-manual kjit.1 DEPENDS kjit-manual VERBATIM)
add_custom_target(kjit-man-page ALL DEPENDS kjit.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kjit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES completion/kjit.bash DESTINATION ${share}/bash-completion/completions RENAME kjit)
install(FILES completion/kjit.zsh DESTINATION ${share}/zsh/site-functions RENAME _kjit)
install(FILES completion/kjit.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${share}/doc/kjit)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${share}/doc/kjit
        PATTERN make_ops.py EXCLUDE PATTERN __pycache__ EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_PACKAGE_CONTACT "The kjit project")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/check-deb.cmake)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev") # with which the cpu device compiles
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, libsqlite3-dev, libxxhash-dev")
    include(CPack)
endif()
