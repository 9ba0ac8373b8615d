find_path(HEDDLE_STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)

# The examples' code, which `heddle demo` runs too.
file(GLOB examples CONFIGURE_DEPENDS [0-9][0-9]_*.cpp)
add_library(heddle_scenarios STATIC ${examples} picture.cpp scenarios.cpp)
target_include_directories(heddle_scenarios PUBLIC .)
target_include_directories(heddle_scenarios SYSTEM PRIVATE ${HEDDLE_STB_INCLUDE_DIR})
target_link_libraries(heddle_scenarios PUBLIC heddle PRIVATE fmt::fmt)
heddle_strict(heddle_scenarios)

# 01_gradient.cpp is also the program example_gradient, and a test.
if(NOT HEDDLE_BUILD_TESTS)
  return()
endif()
enable_testing()
foreach(file IN LISTS examples)
  string(REGEX REPLACE "^.*/[0-9]+_(.*)\\.cpp$" "\\1" name "${file}")
  add_executable(example_${name} main.cpp)
  target_compile_definitions(example_${name} PRIVATE HEDDLE_EXAMPLE=${name})
  target_link_libraries(example_${name} PRIVATE heddle_scenarios)
  heddle_strict(example_${name})
  add_test(NAME examples/${name} COMMAND example_${name})
  set_tests_properties(examples/${name} PROPERTIES
    ENVIRONMENT HEDDLE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endforeach()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(example_mpi mpi/gemm_sum.cpp)
  target_link_libraries(example_mpi PRIVATE heddle MPI::MPI_CXX)
  heddle_strict(example_mpi)
endif()
