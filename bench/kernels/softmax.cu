#define BLOCK 256

// A block for each row.
extern "C" __global__ void softmax(int rows, int columns, const float* x, float* y) {
  __shared__ float partial[BLOCK];
  int row = blockIdx.x;
  int t = threadIdx.x;
  if (row >= rows) return;
  const float* in = x + row * columns;
  float* out = y + row * columns;

  float largest = -INFINITY;
  for (int i = t; i < columns; i += blockDim.x) largest = fmaxf(largest, in[i]);
  partial[t] = largest;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] = fmaxf(partial[t], partial[t + step]);
    __syncthreads();
  }
  largest = partial[0];
  __syncthreads();

  float sum = 0.0f;
  for (int i = t; i < columns; i += blockDim.x) {
    float power = expf(in[i] - largest);
    out[i] = power;
    sum += power;
  }
  partial[t] = sum;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] += partial[t + step];
    __syncthreads();
  }
  sum = partial[0];

  for (int i = t; i < columns; i += blockDim.x) out[i] /= sum;
}
