# NVIDIA's tools judge the tests and compile the benchmarks' kernels. Heddle itself needs none.
# Sets HEDDLE_NVCC, HEDDLE_PTXAS and HEDDLE_CUDA_INCLUDE_DIR (which holds cuda.h), where found.

# `./dev` installs NVIDIA's pip packages in the last of these places.
find_program(HEDDLE_NVCC nvcc
  HINTS ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda ${PROJECT_SOURCE_DIR}/build/nvidia/nvidia/cu13
  PATH_SUFFIXES bin)

if(HEDDLE_NVCC)
  file(REAL_PATH ${HEDDLE_NVCC} real_nvcc)
  cmake_path(GET real_nvcc PARENT_PATH cuda_programs)
  find_program(HEDDLE_PTXAS ptxas HINTS ${cuda_programs})
  find_path(HEDDLE_CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_programs}/../include)
endif()
