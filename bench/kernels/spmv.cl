// y = A x, for A in compressed sparse rows. A thread for each row.
__kernel void spmv(int rows, __global const int* starts, __global const int* columns,
                   __global const float* values, __global const float* x, __global float* y) {
  int row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0.0f;
  int end = starts[row + 1];
  for (int i = starts[row]; i < end; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
