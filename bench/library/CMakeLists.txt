add_library(bench_contests STATIC
  checked_output.cpp command_line.cpp contest.cpp problems.cpp table.cpp)
target_link_libraries(bench_contests PUBLIC heddle fmt::fmt PRIVATE CLI11::CLI11)
heddle_strict(bench_contests)
set_source_files_properties(command_line.cpp table.cpp cpu_main.cpp chart.cpp
  PROPERTIES COMPILE_OPTIONS -O0)

add_executable(bench_gpu chart.cpp gpu_main.cpp gpu_peers.cpp)
target_link_libraries(bench_gpu PRIVATE bench_contests ${CMAKE_DL_LIBS})
heddle_strict(bench_gpu)

# For the GPU kit alone.
if(HEDDLE_NVCC)
  set(cub_peer ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/libcub_peer.so)
  add_custom_command(OUTPUT ${cub_peer}
    COMMAND ${HEDDLE_NVCC} -std=c++17 -O2 -shared -Xcompiler=-fPIC -L${HEDDLE_CUDA_INCLUDE_DIR}/../lib
      -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=compute_90
      ${CMAKE_CURRENT_SOURCE_DIR}/cub_peer.cu -o ${cub_peer}
    DEPENDS cub_peer.cu peer_api.hpp VERBATIM)
  add_custom_target(bench_cub_peer DEPENDS ${cub_peer})
endif()

find_library(HEDDLE_OPENBLAS openblas)
find_path(HEDDLE_CBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas)
find_library(HEDDLE_FFTW fftw3f)
find_library(HEDDLE_FFTW_THREADS fftw3f_threads)
if(HEDDLE_OPENBLAS AND HEDDLE_CBLAS_INCLUDE_DIR AND HEDDLE_FFTW AND HEDDLE_FFTW_THREADS)
  add_executable(bench_library cpu_main.cpp cpu_peers.cpp)
  target_include_directories(bench_library SYSTEM PRIVATE ${HEDDLE_CBLAS_INCLUDE_DIR})
  target_link_libraries(bench_library PRIVATE
    bench_contests ${HEDDLE_OPENBLAS} ${HEDDLE_FFTW_THREADS} ${HEDDLE_FFTW} Threads::Threads)
  heddle_strict(bench_library)
  # The plain copy gets this machine's widest vectors, as Heddle's kernels do.
  set_source_files_properties(cpu_peers.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-march=native;-fno-builtin")
endif()
