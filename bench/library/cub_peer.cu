// CUB's device-wide reductions are host templates, which NVRTC cannot compile. So nvcc makes a
// small library of them, which holds its own copy of the CUDA runtime.

#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>
#include <type_traits>

#include "peer_api.hpp"

extern "C" int heddle_cub_version(int* version) {
  *version = CUB_VERSION;
  return 0;
}

extern "C" int heddle_cub_reduce(void* scratch, std::size_t* scratch_bytes, const float* from,
                                 float* to, int count, bool is_max, void* stream) {
  const auto own = static_cast<cudaStream_t>(stream);
  return is_max ? cub::DeviceReduce::Max(scratch, *scratch_bytes, from, to, count, own)
                : cub::DeviceReduce::Sum(scratch, *scratch_bytes, from, to, count, own);
}

static_assert(std::is_same_v<decltype(heddle_cub_reduce), heddle::bench::api::CubReduce>);
