#define TILE 64
#define DEPTH 16
#define PATCH 4
#define THREADS (TILE / PATCH * (TILE / PATCH))

// c (m by n) = a (m by k) times b (k by n), row-major, for sizes that the tiles divide. A block
// makes a TILE by TILE part of c, and each of its THREADS keeps PATCH by PATCH sums in registers.
__kernel void sgemm_registers(int m, int n, int k, __global const float* a, __global const float* b,
                              __global float* c) {
  __local float a_tile[TILE][DEPTH];
  __local float b_tile[DEPTH][TILE];
  int t = get_local_id(0);
  int top = get_group_id(1) * TILE;
  int left = get_group_id(0) * TILE;
  int row = t / (TILE / PATCH) * PATCH;
  int column = t % (TILE / PATCH) * PATCH;
  float sums[PATCH][PATCH] = {{0.0f}};

  for (int start = 0; start < k; start += DEPTH) {
#pragma unroll
    for (int pass = 0; pass < TILE * DEPTH / THREADS; ++pass) {
      int i = pass * THREADS + t;
      a_tile[i / DEPTH][i % DEPTH] = a[(top + i / DEPTH) * k + start + i % DEPTH];
      b_tile[i / TILE][i % TILE] = b[(start + i / TILE) * n + left + i % TILE];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int depth = 0; depth < DEPTH; ++depth) {
      float a_part[PATCH];
      float b_part[PATCH];
#pragma unroll
      for (int i = 0; i < PATCH; ++i) {
        a_part[i] = a_tile[row + i][depth];
        b_part[i] = b_tile[depth][column + i];
      }
#pragma unroll
      for (int i = 0; i < PATCH; ++i) {
#pragma unroll
        for (int j = 0; j < PATCH; ++j) sums[i][j] += a_part[i] * b_part[j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < PATCH; ++i) {
#pragma unroll
    for (int j = 0; j < PATCH; ++j) c[(top + row + i) * n + left + column + j] = sums[i][j];
  }
}
