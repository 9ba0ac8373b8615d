#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

// Twelve results for each three numbers, which are given as bits.
template <class T, class Pair>
__device__ void arithmetic(const T* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const T a = x[3 * i], b = x[3 * i + 1], c = x[3 * i + 2];
  const Pair sums = __hadd2_rn(Pair(a, c), Pair(c, b));
  const Pair products = __hmul2_rn(Pair(a, c), Pair(c, b));
  const T results[] = {__hadd_rn(a, b), __hsub_rn(a, b), __hmul_rn(a, b), __hfma(a, b, c),
                       sums.x,          sums.y,          products.x,      products.y,
                       __hmax(a, b),    hrint(a),        T(a < b),        T(float(a) * 3)};
  for (int j = 0; j < 12; ++j) out[12 * i + j] = results[j];
}

__global__ void half_arithmetic(const __half* x, float* out) {
  arithmetic<__half, __half2>(x, out);
}

__global__ void bfloat16_arithmetic(const __nv_bfloat16* x, float* out) {
  arithmetic<__nv_bfloat16, __nv_bfloat162>(x, out);
}

// Rounds to each fp8 format and back, alone and in pairs.
__global__ void through_fp8(const float* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[4 * i] = float(__nv_fp8_e4m3(x[i]));
  out[4 * i + 1] = float(__nv_fp8_e5m2(x[i]));
  out[4 * i + 2] = float2(__nv_fp8x2_e4m3(float2{1, x[i]})).y;
  out[4 * i + 3] = float2(__nv_fp8x2_e5m2(float2{x[i], 1})).x;
}

// For compute_90 the first six are single instructions or pairs of them.
__global__ void packed_integers(const unsigned* x, unsigned* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned a = x[3 * i], b = x[3 * i + 1], c = x[3 * i + 2];
  const unsigned results[] = {__vimax3_s16x2(a, b, c),
                              __vimin3_u16x2(a, b, c),
                              __vimin_s16x2_relu(a, b),
                              __viaddmax_s16x2_relu(a, b, c),
                              __viaddmin_u16x2(a, b, c),
                              unsigned(__vimax_s32_relu(a, b)),
                              __vaddss4(a, b),
                              __vsubus2(a, b),
                              __vabsdiffu4(a, b),
                              __vavgs4(a, b),
                              __vsads2(a, b),
                              __vcmpgts4(a, b)};
  for (int j = 0; j < 12; ++j) out[12 * i + j] = results[j];
}
