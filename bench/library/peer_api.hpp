#pragma once

// The few entry points and constants that the benchmark uses of cuBLAS, cuFFT and the driver, so
// that it builds without their headers. Each function gives 0 for success.

#include <cstddef>

namespace heddle::bench::api {

inline constexpr int not_transposed = 0;
inline constexpr int real_f32 = 0;
inline constexpr int real_bf16 = 14;
inline constexpr int compute_in_f32 = 68;  ///< without tf32
inline constexpr int default_algorithm = -1;
using BlasCreate = int(void** handle);
using BlasVersion = int(void* handle, int* version);
using BlasSetStream = int(void* handle, void* stream);
using BlasGemm = int(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                     const void* a, int a_type, int a_lead, const void* b, int b_type, int b_lead,
                     const void* beta, void* c, int c_type, int c_lead, int compute, int algorithm);

inline constexpr int complex_to_complex = 0x29;
inline constexpr int forward = -1;
using FftVersion = int(int* version);
using FftPlan = int(int* plan, int length, int type, int batch);
using FftSetStream = int(int plan, void* stream);
using FftExecute = int(int plan, void* from, void* to, int direction);
using FftDestroy = int(int plan);

using SetContext = int(void* context);
using LaunchKernel = int(void* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                         unsigned block_x, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, void* stream, void** arguments, void** extra);

// Of cub_peer.cu. Without scratch memory, `CubReduce` only says how much it needs.
using CubVersion = int(int* version);
using CubReduce = int(void* scratch, std::size_t* scratch_bytes, const float* from, float* to,
                      int count, bool is_max, void* stream);

}  // namespace heddle::bench::api
