// c (m by n) = a (m by k) times b (k by n), row-major.
__kernel void sgemm_naive(int m, int n, int k, __global const float* a, __global const float* b,
                          __global float* c) {
  int column = get_global_id(0);
  int row = get_global_id(1);
  if (row < m && column < n) {
    float sum = 0.0f;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
  }
}
