#define BLOCK 256

// A block for each row.
__kernel void softmax(int rows, int columns, __global const float* x, __global float* y) {
  __local float partial[BLOCK];
  int row = get_group_id(0);
  int t = get_local_id(0);
  if (row >= rows) return;
  __global const float* in = x + row * columns;
  __global float* out = y + row * columns;

  float largest = -INFINITY;
  for (int i = t; i < columns; i += get_local_size(0)) largest = fmax(largest, in[i]);
  partial[t] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = get_local_size(0) / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] = fmax(partial[t], partial[t + step]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  largest = partial[0];
  barrier(CLK_LOCAL_MEM_FENCE);

  float sum = 0.0f;
  for (int i = t; i < columns; i += get_local_size(0)) {
    float power = exp(in[i] - largest);
    out[i] = power;
    sum += power;
  }
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = get_local_size(0) / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sum = partial[0];

  for (int i = t; i < columns; i += get_local_size(0)) out[i] /= sum;
}
