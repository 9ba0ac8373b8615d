// Kernels on CUDA's own matrix fragments, pipelines and barriers.

#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <mma.h>

#include <cuda/barrier>
#include <cuda/pipeline>

using namespace nvcuda::wmma;

constexpr int side = 64;

// Gives 2 (A B + C) for matrices of 64 by 64. Each warp makes one tile of it at a time.
template <int M, int N, int K, class Element, class Stored, class Sum, bool ByRows>
__device__ void multiply(const int* a, const int* b, const int* c, int* d, void* scratch) {
  using LayoutA = cuda::std::conditional_t<ByRows, row_major, col_major>;
  using LayoutB = cuda::std::conditional_t<ByRows, col_major, row_major>;
  __shared__ alignas(32) Stored left[side * side];
  Stored* right = (Stored*)scratch;
  Sum* sums = (Sum*)(right + side * side);
  const auto at = [](int row, int column, bool by_rows) {
    return by_rows ? row * side + column : column * side + row;
  };
  for (int i = threadIdx.x; i < side * side; i += blockDim.x) {
    left[at(i / side, i % side, ByRows)] = Stored(a[i]);
    right[at(i / side, i % side, !ByRows)] = Stored(b[i]);
    sums[at(i / side, i % side, ByRows)] = Sum(c[i]);
  }
  __syncthreads();

  constexpr layout_t layout = ByRows ? mem_row_major : mem_col_major;
  for (int tile = threadIdx.x / 32; tile < side / M * side / N; tile += blockDim.x / 32) {
    const int row = tile / (side / N) * M, column = tile % (side / N) * N;
    fragment<accumulator, M, N, K, Sum> total;
    load_matrix_sync(total, sums + at(row, column, ByRows), side, layout);
#pragma unroll 1
    for (int k = 0; k < side; k += K) {
      fragment<matrix_a, M, N, K, Element, LayoutA> x;
      fragment<matrix_b, M, N, K, Element, LayoutB> y;
      load_matrix_sync(x, left + at(row, k, ByRows), side);
      load_matrix_sync(y, right + at(k, column, !ByRows), side);
      mma_sync(total, x, y, total);
    }
    for (int i = 0; i < total.num_elements; ++i) total.x[i] += total.x[i];
    store_matrix_sync(sums + at(row, column, ByRows), total, side, layout);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < side * side; i += blockDim.x)
    d[i] = int(sums[at(i / side, i % side, ByRows)]);
}

#define PRODUCT(name, ...)                                                                     \
  extern "C" __global__ void name(const int* a, const int* b, const int* c, int* d, void* s) { \
    multiply<__VA_ARGS__>(a, b, c, d, s);                                                      \
  }

PRODUCT(f16_square, 16, 16, 16, half, half, float, true)
PRODUCT(f16_wide, 8, 32, 16, half, half, half, false)
PRODUCT(f16_tall, 32, 8, 16, half, half, float, false)
PRODUCT(bf16_square, 16, 16, 16, __nv_bfloat16, __nv_bfloat16, float, false)
PRODUCT(bf16_wide, 8, 32, 16, __nv_bfloat16, __nv_bfloat16, float, true)
PRODUCT(tf32_square, 16, 16, 8, precision::tf32, float, float, true)
PRODUCT(f64_square, 8, 8, 4, double, double, double, false)
PRODUCT(s8_wide, 8, 32, 16, signed char, signed char, int, false)
PRODUCT(s8_tall, 32, 8, 16, signed char, signed char, int, true)

// Each of these reverses every run of 128 numbers, and sums the runs.

extern "C" __global__ void with_a_pipeline(const int* x, int* sums, int runs) {
  __shared__ int stages[2][128];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const auto block = cooperative_groups::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int run = 0, next = 0; run < runs; ++run) {
    for (; next < runs && next < run + 2; ++next) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[next % 2], x + 128 * next, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += stages[run % 2][127 - threadIdx.x];
    pipeline.consumer_release();
  }
  sums[threadIdx.x] = sum;
}

extern "C" __global__ void with_a_barrier(const int* x, int* sums, int runs) {
  __shared__ alignas(16) int stage[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  block.sync();
  int sum = 0;
  for (int run = 0; run < runs; ++run) {
    cuda::memcpy_async(block, stage, x + 128 * run, cuda::aligned_size_t<16>(sizeof stage),
                       barrier);
    barrier.arrive_and_wait();
    sum += stage[127 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  sums[threadIdx.x] = sum;
}
