// c (m by n) = a (m by k) times b (k by n), row-major.
extern "C" __global__ void sgemm_naive(int m, int n, int k, const float* a, const float* b,
                                       float* c) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < m && column < n) {
    float sum = 0.0f;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
  }
}
