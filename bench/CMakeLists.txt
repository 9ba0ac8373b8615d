# One worker program for each side, so that no process holds two runtimes.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL QUIET)
find_path(HEDDLE_OPENCL_HPP_DIR CL/opencl.hpp)

add_library(bench_worker STATIC trial.cpp worker.cpp workloads/collectives.cpp
  workloads/elementwise.cpp workloads/images.cpp workloads/points.cpp workloads/products.cpp
  workloads/table.cpp)
target_link_libraries(bench_worker PRIVATE fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
heddle_strict(bench_worker)
set_source_files_properties(worker.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(bench_heddle heddle_side.cpp)
target_link_libraries(bench_heddle PRIVATE bench_worker heddle)
target_compile_definitions(bench_heddle PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
heddle_strict(bench_heddle)

add_executable(bench_cached cached_start.cpp)
target_link_libraries(bench_cached PRIVATE heddle)
heddle_strict(bench_cached)

add_executable(bench_check check_cost.cpp)
target_link_libraries(bench_check PRIVATE heddle)
heddle_strict(bench_check)

add_executable(bench_driver driver_launch.cpp)
target_link_libraries(bench_driver PRIVATE heddle heddle_driver)
heddle_strict(bench_driver)

add_subdirectory(library)

if(OpenCL_FOUND AND HEDDLE_OPENCL_HPP_DIR)
  add_executable(bench_opencl opencl_side.cpp)
  target_include_directories(bench_opencl SYSTEM PRIVATE ${HEDDLE_OPENCL_HPP_DIR})
  target_link_libraries(bench_opencl PRIVATE bench_worker OpenCL::OpenCL)
  heddle_strict(bench_opencl)
endif()

if(HEDDLE_NVCC)
  file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
  foreach(kernel IN LISTS kernels)
    cmake_path(GET kernel STEM name)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${name}.cl)
      configure_file(kernels/${name}.cl kernels/${name}.cl COPYONLY)
      set(arch compute_75)
    else()
      set(arch compute_80)  # OpenCL has no twin of a kernel for the tensor cores
    endif()
    add_custom_command(OUTPUT kernels/${name}.ptx
      COMMAND ${HEDDLE_NVCC} -ptx -arch=${arch} ${kernel} -o kernels/${name}.ptx
      DEPENDS ${kernel} VERBATIM)
    list(APPEND compiled kernels/${name}.ptx)
  endforeach()
  add_custom_target(bench_kernels DEPENDS ${compiled})
  add_dependencies(bench_heddle bench_kernels)
  add_dependencies(bench_check bench_kernels)
endif()
