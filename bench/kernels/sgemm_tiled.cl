#define TILE 16

// c (m by n) = a (m by k) times b (k by n), row-major, in blocks of TILE by TILE.
__kernel void sgemm_tiled(int m, int n, int k, __global const float* a, __global const float* b,
                          __global float* c) {
  __local float a_tile[TILE][TILE];
  __local float b_tile[TILE][TILE];
  int x = get_local_id(0);
  int y = get_local_id(1);
  int column = get_group_id(0) * TILE + x;
  int row = get_group_id(1) * TILE + y;
  float sum = 0.0f;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
    b_tile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
