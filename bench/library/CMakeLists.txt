add_library(bench_contests STATIC
  checked_output.cpp command_line.cpp contest.cpp problems.cpp table.cpp)
target_link_libraries(bench_contests PUBLIC heddle fmt::fmt PRIVATE CLI11::CLI11)
heddle_strict(bench_contests)
set_source_files_properties(command_line.cpp table.cpp cpu_main.cpp PROPERTIES COMPILE_OPTIONS -O0)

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
