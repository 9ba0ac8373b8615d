#include <cuda_fp16.h>

#define TILE 128
#define DEPTH 32
#define PADDING 8
#define THREADS 256

__device__ void load_matrices(unsigned (&parts)[4], const __half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
               : "r"((unsigned)__cvta_generic_to_shared(row)));
}

__device__ void load_transposed(unsigned (&parts)[4], const __half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
               : "r"((unsigned)__cvta_generic_to_shared(row)));
}

__device__ void multiply_add(float (&sums)[4], const unsigned (&a)[4], const unsigned* b) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// c (m by n) = a (m by k) times b (k by n), row-major, for sizes that the tiles divide. A block
// makes a TILE by TILE part of c, and each of its eight warps 64 by 32 of that.
extern "C" __global__ void hgemm_mma(int m, int n, int k, const __half* a, const __half* b,
                                     float* c) {
  __shared__ __align__(16) __half a_tile[TILE][DEPTH + PADDING];
  __shared__ __align__(16) __half b_tile[DEPTH][TILE + PADDING];
  int t = threadIdx.x;
  int lane = t % 32;
  int warp = t / 32;
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int warp_top = warp / 4 * 64;
  int warp_left = warp % 4 * 32;
  float sums[4][4][4] = {};

  for (int start = 0; start < k; start += DEPTH) {
#pragma unroll
    for (int pass = 0; pass < TILE * DEPTH / 8 / THREADS; ++pass) {
      int i = (pass * THREADS + t) * 8;
      *(uint4*)&a_tile[i / DEPTH][i % DEPTH] =
          *(const uint4*)&a[(top + i / DEPTH) * k + start + i % DEPTH];
      *(uint4*)&b_tile[i / TILE][i % TILE] =
          *(const uint4*)&b[(start + i / TILE) * n + left + i % TILE];
    }
    __syncthreads();
#pragma unroll
    for (int depth = 0; depth < DEPTH; depth += 16) {
      unsigned a_parts[4][4];
      unsigned b_parts[2][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        load_matrices(a_parts[i], &a_tile[warp_top + i * 16 + lane % 16][depth + lane / 16 * 8]);
      }
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        load_transposed(b_parts[j], &b_tile[depth + lane % 16][warp_left + j * 16 + lane / 16 * 8]);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j)
          multiply_add(sums[i][j], a_parts[i], &b_parts[j / 2][j % 2 * 2]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      int row = top + warp_top + i * 16 + lane / 4;
      int column = left + warp_left + j * 8 + lane % 4 * 2;
      *(float2*)&c[row * n + column] = make_float2(sums[i][j][0], sums[i][j][1]);
      *(float2*)&c[(row + 8) * n + column] = make_float2(sums[i][j][2], sums[i][j][3]);
    }
  }
}
