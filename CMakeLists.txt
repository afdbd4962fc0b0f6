cmake_minimum_required(VERSION 3.21)

file(STRINGS include/kjit.h version_line REGEX "^#define KJIT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(kjit VERSION ${version} DESCRIPTION "Kernels written, compiled and tuned for the exact problem at hand"
        LANGUAGES C)
include(GNUInstallDirs)

option(KJIT_TESTS "Build the tests and examples, if Check is installed" ${PROJECT_IS_TOP_LEVEL})
option(KJIT_INSTALL "Build what is only for installing, and add the rules for that" ${PROJECT_IS_TOP_LEVEL})
option(KJIT_FUZZ "Build the libFuzzer targets, which takes clang" OFF)
option(KJIT_COVERAGE "Have the layers count the lines that they run" OFF)
option(KJIT_WERROR "Treat warnings as errors" OFF)
set(KJIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The library looks for kjit-worker beside itself, so every program and library lands in one folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
                    $<$<BOOL:${KJIT_WERROR}>:-Werror>)
if(KJIT_SANITIZE)
    add_compile_options(-fsanitize=${KJIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=${KJIT_SANITIZE})
endif()
if(KJIT_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
    add_link_options(-fsanitize=fuzzer-no-link)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.24)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_package(ZLIB REQUIRED)

# kjit_layer(FOLDER USES...) makes the static library kj_FOLDER from the folder's sources, main.c apart.
function(kjit_layer folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(kj_${folder} STATIC ${sources})
    target_link_libraries(kj_${folder} PUBLIC ${ARGN})
    if(KJIT_COVERAGE)
        target_compile_options(kj_${folder} PRIVATE --coverage)
        target_link_options(kj_${folder} INTERFACE --coverage LINKER:--exclude-libs,libgcov.a)
    endif()
endfunction()

kjit_layer(base PkgConfig::XXHASH Threads::Threads m)
kjit_layer(codegen kj_base)
kjit_layer(runtime kj_base ${CMAKE_DL_LIBS})
kjit_layer(store kj_base PkgConfig::SQLITE)
kjit_layer(tuner kj_codegen kj_runtime)
kjit_layer(api kj_tuner kj_store)
kjit_layer(cli kj_api PkgConfig::JANSSON ZLIB::ZLIB)

# An installed library or program finds the worker by a relative path, so the prefix may move.
set(worker_folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/kjit)
cmake_path(RELATIVE_PATH worker_folder BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE from_library)
cmake_path(RELATIVE_PATH worker_folder BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE from_program)
set_property(SOURCE tuner/spawn.c PROPERTY COMPILE_DEFINITIONS KJ_WORKER_FROM_LIBRARY="${from_library}"
                                                               KJ_WORKER_FROM_PROGRAM="${from_program}")

include(cmake/embed.cmake)
file(GLOB_RECURSE templates CONFIGURE_DEPENDS templates/*.kj templates/*.kjh)
kjit_embed(kj_codegen kj_embedded_files ${PROJECT_SOURCE_DIR}/templates ${templates})
file(GLOB page CONFIGURE_DEPENDS cli/commands/report/page/*)
kjit_embed(kj_cli kj_page_files ${PROJECT_SOURCE_DIR}/cli/commands/report/page ${page})
add_subdirectory(standalone)
kjit_embed(kj_cli kj_standalone_files ${PROJECT_SOURCE_DIR} ${STANDALONE_FILES})

add_executable(kjit-worker tuner/worker/main.c)
target_link_libraries(kjit-worker PRIVATE kj_tuner)

add_library(kjit SHARED $<TARGET_OBJECTS:kj_api>)
target_link_libraries(kjit PRIVATE kj_tuner kj_store)
target_include_directories(kjit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(kjit PRIVATE LINKER:--undefined=kjit_error)
add_dependencies(kjit kjit-worker)
add_library(kjit::kjit ALIAS kjit)
if(NOT SKBUILD) # a wheel can't hold the links
    set_target_properties(kjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

add_executable(kjit-cli cli/main.c)
target_link_libraries(kjit-cli PRIVATE kj_cli)
set_target_properties(kjit-cli PROPERTIES OUTPUT_NAME kjit)
add_dependencies(kjit-cli kjit) # so that one target gives all that a user needs

if(KJIT_INSTALL)
    add_subdirectory(packaging)
endif()

if(KJIT_TESTS)
    pkg_check_modules(CHECK IMPORTED_TARGET check)
    if(CHECK_FOUND)
        enable_testing()
        add_subdirectory(tests)
        add_subdirectory(examples)
    endif()
    add_subdirectory(tests/conformance/harness)
endif()
if(KJIT_TESTS OR KJIT_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
