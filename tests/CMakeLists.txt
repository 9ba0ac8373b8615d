find_package(GTest REQUIRED)
set(HEDDLE_PYTHON python3 CACHE STRING "A Python that has scripts/requirements.txt")

# Each test program reports its cases here, for scripts/run_tests.py to count.
set(results ${PROJECT_BINARY_DIR}/test-results)

heddle_sources(sources support)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(test_support SYSTEM PRIVATE ${HEDDLE_XXHASH_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC heddle fmt::fmt GTest::gmock)
target_compile_options(test_support PRIVATE -O0)
heddle_strict(test_support)
set_source_files_properties(support/nvidia_tools.cpp PROPERTIES COMPILE_DEFINITIONS
  "HEDDLE_FOUND_NVCC=\"${HEDDLE_NVCC}\";HEDDLE_FOUND_PTXAS=\"${HEDDLE_PTXAS}\"")

# One program for each folder, from every .cpp file below it. Its options follow.
function(heddle_test folder)
  string(REPLACE "/" "_" name ${folder})
  set(target test_${name})
  heddle_sources(sources ${folder})
  if(NOT sources)
    return()
  endif()
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE test_support)
  heddle_strict(${target})
  # Optimising the tests would double the time to build them.
  target_compile_options(${target} PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${target} ${ARGN} --gtest_output=xml:${results}/${name}.xml)
endfunction()

# The test_*.py files of a folder. These use the programs of the build from outside.
function(heddle_python_test folder)
  add_test(NAME ${folder} COMMAND ${HEDDLE_PYTHON} -B -m pytest
    ${CMAKE_CURRENT_SOURCE_DIR}/${folder} --junitxml=${results}/${folder}.xml)
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT
    "HEDDLE_CXX=${CMAKE_CXX_COMPILER};HEDDLE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};HEDDLE_FOUND_NVCC=${HEDDLE_NVCC};HEDDLE_CUDA_INCLUDE_DIR=${HEDDLE_CUDA_INCLUDE_DIR}")
endfunction()

heddle_python_test(cli)
heddle_python_test(bench)
heddle_python_test(docs)
heddle_python_test(package)
heddle_python_test(layering)
heddle_python_test(libcuda)
heddle_python_test(triton)
heddle_test(base)
heddle_test(ptx)
heddle_test(dsl)
target_link_libraries(test_dsl PRIVATE heddle_scenarios)
target_include_directories(test_dsl SYSTEM PRIVATE ${HEDDLE_STB_INCLUDE_DIR})
heddle_test(nvrtc)
heddle_test(backend/host)
heddle_test(backend/cpu)
if(HEDDLE_NVCC)
  add_dependencies(test_backend_cpu bench_kernels)
endif()
heddle_test(backend/check)
target_link_libraries(test_backend_check PRIVATE heddle_scenarios)
set_source_files_properties(backend/check/on_check.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDDLE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
heddle_test(backend/cuda)
heddle_test(backend/opencl)
heddle_sources(generators backend/cpu/arithmetic backend/cpu/random_kernel)
target_sources(test_backend_opencl PRIVATE ${generators})
heddle_test(runtime)
heddle_test(stress)
heddle_test(ops --gtest_filter=-*/opencl*)
heddle_test(conformance)
# Its cases and kernels are read when it runs.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/conformance ${PROJECT_BINARY_DIR}/conformance SYMBOLIC)

# Runs the cases of a folder's program again, under `heddle exec` with the options that follow.
function(heddle_test_on_driver name folder filter)
  string(REPLACE "/" "_" program test_${folder})
  string(REPLACE "/" "_" report ${name})
  add_test(NAME ${name} COMMAND heddle_command exec ${ARGN} -- $<TARGET_FILE:${program}>
    --gtest_filter=${filter} --gtest_output=xml:${results}/${report}.xml)
  # The slow suites would only run the same kernels on `cpu` again. No case here is for OpenCL.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "HEDDLE_TEST_FULL=0;OCL_ICD_VENDORS=/nonexistent"
    FAIL_REGULAR_EXPRESSION "PASSED  \\] 0 tests")
endfunction()

# The `cuda` back end, on top of the driver library. `check` compiles nothing, and finds a missing
# wait as a race, so it takes all but the cases that give a GPU too much to interpret.
set(large_dsl Dsl.EveryScenarioPasses)
set(large_ops Elementwise.AnOutputBeyond* GemmTest.IsRightAtEveryShape* GemmTest.MultipliesBatches*
  Pool.FollowsPyTorch* Reduce.ALongSum* Reduce.TheStd* Reduce.GivesTheSameBits* *.TakesMoreRows*)
foreach(folder dsl ops conformance)
  set(large "${large_${folder}}")
  list(TRANSFORM large APPEND /cuda_0)
  list(JOIN large : large)
  if(large)
    heddle_test_on_driver(${folder}/on_driver_cpu ${folder} ${large} --device cpu --arch sm_80)
  endif()
  heddle_test_on_driver(${folder}/on_driver_check ${folder} */cuda_0-${large}
    --device check --arch sm_90)
endforeach()
heddle_test_on_driver(runtime/on_driver_cpu runtime */cuda_0 --device cpu --arch sm_90)

# Runs some cases of a folder's program as on a smaller OpenCL device than PoCL is.
function(heddle_test_with_limits name folder filter limits)
  string(REPLACE "/" "_" report ${name})
  add_test(NAME ${name} COMMAND test_${folder} --gtest_filter=${filter}
    --gtest_output=xml:${results}/${report}.xml)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT HEDDLE_OPENCL_LIMITS=${limits}
    FAIL_REGULAR_EXPRESSION " 0 tests from 0 test suites")
endfunction()

set(small threads=256,local=32768)
set(least ${small},f64=0,atomics64=0,sub_groups=0)
heddle_test_with_limits(ops/on_opencl ops */opencl* ${small})
heddle_test_with_limits(ops/on_least_opencl ops *Sample.*/opencl* ${least})
heddle_test_with_limits(dsl/on_least_opencl dsl Dsl.EveryScenarioPasses/opencl* ${least})
# They then find most of their kernels compiled.
set_tests_properties(ops/on_least_opencl PROPERTIES DEPENDS ops/on_opencl)
set_tests_properties(dsl/on_least_opencl PROPERTIES DEPENDS dsl)

add_executable(ptx_coverage coverage/coverage.cpp)
target_link_libraries(ptx_coverage PRIVATE test_support)
heddle_strict(ptx_coverage)
add_test(NAME coverage COMMAND ptx_coverage ${PROJECT_SOURCE_DIR}/docs/coverage.md)

add_test(NAME runtime/variable_argument COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
  -DHEDDLE_MISTAKE -I${PROJECT_SOURCE_DIR}/include
  ${CMAKE_CURRENT_SOURCE_DIR}/runtime/variable_argument.cpp)
set_tests_properties(runtime/variable_argument PROPERTIES
  PASS_REGULAR_EXPRESSION "is not a constant expression")

add_library(fake_peers MODULE bench/fake_peers.cpp bench/peer_api_check.cpp)
set_target_properties(fake_peers PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
heddle_strict(fake_peers)

# The package's tests build it; this is for the warnings and the linter.
add_library(consumer_check OBJECT package/consumer/main.cpp)
target_link_libraries(consumer_check PRIVATE heddle)
heddle_strict(consumer_check)

add_subdirectory(fuzz)
add_subdirectory(fake_opencl)
add_subdirectory(fake_driver)
add_dependencies(test_base fake_cuda)
add_dependencies(test_backend_cuda fake_cuda fake_cuda_old)
find_file(HEDDLE_CUDA_STUB stubs/libcuda.so HINTS ${HEDDLE_CUDA_INCLUDE_DIR}/..
  PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
target_compile_definitions(test_backend_cuda PRIVATE
  HEDDLE_CUDA_STUB="${HEDDLE_CUDA_STUB}" HEDDLE_CUDA_INCLUDE_DIR="${HEDDLE_CUDA_INCLUDE_DIR}")
if(HEDDLE_CUDA_INCLUDE_DIR)
  target_include_directories(fake_peers SYSTEM PRIVATE ${HEDDLE_CUDA_INCLUDE_DIR})
  target_include_directories(test_backend_cuda SYSTEM PRIVATE ${HEDDLE_CUDA_INCLUDE_DIR})
  target_include_directories(test_nvrtc SYSTEM PRIVATE ${HEDDLE_CUDA_INCLUDE_DIR})
  # Without the header, the tests of tests/libcuda in Python say what is skipped.
  heddle_test(libcuda/api)
  target_include_directories(test_libcuda_api SYSTEM PRIVATE ${HEDDLE_CUDA_INCLUDE_DIR})
  target_link_libraries(test_libcuda_api PRIVATE heddle_driver)
  heddle_test_on_driver(libcuda/api/on_check libcuda/api * --device check)
endif()

include(sanitized.cmake)
