cmake_minimum_required(VERSION 3.25)

file(STRINGS base/version.h version_line REGEX "kVersion")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(assay VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "A test-execution service for CPU and CUDA kernels")

option(ASSAY_TESTS "Build the tests" ON)
option(ASSAY_WERROR "Treat compiler warnings as errors" OFF)
option(ASSAY_STATIC_LIBRARIES "Link gRPC, Protobuf and Abseil into the client and the runner" ON)
set(ASSAY_CUDA AUTO CACHE STRING "Build the CUDA code: ON, OFF, or AUTO if the toolkit is found")
set(ASSAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/archives.cmake)
include(cmake/cuda.cmake)
include(cmake/targets.cmake)

# What users run, without the tests.
add_custom_target(programs)

add_subdirectory(base)
add_subdirectory(tensor)
add_subdirectory(proto)
add_subdirectory(report)
add_subdirectory(kernels)
add_subdirectory(runner)
add_subdirectory(server)
add_subdirectory(client)
# A file that a runner loads may import the module.
assay_python_files(assay_module ${PROJECT_SOURCE_DIR}/python/src)
include(cmake/install.cmake)
if(ASSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
