# The contenders. A project apart, because only it needs the peers: build it with bench/build.
cmake_minimum_required(VERSION 3.21)
project(kjit-bench LANGUAGES C)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_subdirectory(.. kjit)
foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    get_directory_property(value DIRECTORY .. ${property})
    set_directory_properties(PROPERTIES ${property} "${value}")
endforeach()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${kjit_BINARY_DIR}) # beside kjit-worker

find_package(OpenCL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CLBLAST REQUIRED clblast) # its C API tells no version

# kjit_peer(NAME LIBRARY HEADER) makes the target NAME of an installed library.
function(kjit_peer name library header)
    find_library(${name}_LIBRARY ${library} REQUIRED)
    find_path(${name}_INCLUDE ${header} REQUIRED)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${${name}_LIBRARY})
    target_include_directories(${name} SYSTEM INTERFACE ${${name}_INCLUDE})
endfunction()

kjit_peer(OpenBLAS openblas cblas.h)
kjit_peer(oneDNN dnnl dnnl.h)
kjit_peer(LIBXSMM xsmm libxsmm.h)
kjit_peer(CLBlast clblast clblast_c.h)
target_link_libraries(CLBlast INTERFACE OpenCL::OpenCL)
target_compile_definitions(CLBlast INTERFACE CL_TARGET_OPENCL_VERSION=120 CLBLAST_VERSION="${CLBLAST_VERSION}")

# kjit_contender(OP SOURCE PEER...) makes the program OP-NAME from the op's workload and SOURCE, which is NAME.c.
function(kjit_contender op source)
    cmake_path(GET source STEM name)
    add_executable(${op}-${name} harness/turn.c harness/workload.c ${op}/workload.c ${source})
    target_link_libraries(${op}-${name} PRIVATE kj_api ${ARGN})
endfunction()

kjit_contender(gemm harness/kjit.c)
kjit_contender(gemm gemm/openblas.c OpenBLAS)
kjit_contender(gemm gemm/onednn_sgemm.c oneDNN)
kjit_contender(gemm gemm/onednn_matmul.c oneDNN)
kjit_contender(gemm gemm/libxsmm.c LIBXSMM)
kjit_contender(gemm gemm/clblast.c CLBlast)

find_package(OpenMP REQUIRED)
add_library(streams MODULE ops/streams.c)
target_compile_options(streams PRIVATE -march=native)
target_link_libraries(streams PRIVATE OpenMP::OpenMP_C)

add_library(matrices MODULE ops/matrices.c)
target_link_libraries(matrices PRIVATE m)

add_library(loops MODULE ops/loops.c)
target_compile_options(loops PRIVATE -march=native)

add_executable(mtx-read mtx/main.c)
target_link_libraries(mtx-read PRIVATE kj_cli)

add_executable(overhead overhead/main.c)
target_link_libraries(overhead PRIVATE kj_api)

add_executable(store-fill store/fill.c)
target_link_libraries(store-fill PRIVATE kj_api)

add_executable(export-speed export/main.c)
target_link_libraries(export-speed PRIVATE kj_api OpenCL::OpenCL)
target_compile_definitions(export-speed PRIVATE CL_TARGET_OPENCL_VERSION=120)
