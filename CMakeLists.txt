cmake_minimum_required(VERSION 3.22)
project(heddle VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "GPU kernels in C++ that run on GPUs, and at vector speed on any CPU")

option(HEDDLE_BUILD_COMMAND "Build the command and the driver library" ${PROJECT_IS_TOP_LEVEL})
option(HEDDLE_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(HEDDLE_WARNINGS_AS_ERRORS "Fail on a warning of g++ 12 or clang 19" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/targets.cmake)

# Of the driver library, from the top of the build tree or of an installation.
set(HEDDLE_DRIVER_FOLDER lib/heddle)

add_subdirectory(src)
if(HEDDLE_BUILD_COMMAND OR HEDDLE_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(src/libcuda)
  add_subdirectory(src/cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(HEDDLE_BUILD_TESTS)
  include(cmake/nvidia_tools.cmake)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
