// y = A x, for A in compressed sparse rows. A thread for each row.
extern "C" __global__ void spmv(int rows, const int* starts, const int* columns,
                                const float* values, const float* x, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  int end = starts[row + 1];
  for (int i = starts[row]; i < end; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
