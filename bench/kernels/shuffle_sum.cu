#define WARP 32

__device__ float warp_sum(float value) {
#pragma unroll
  for (int offset = WARP / 2; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffff, value, offset);
  }
  return value;
}

// Each block writes the sum of its part of x.
extern "C" __global__ void shuffle_sum(int n, const float* x, float* sums) {
  __shared__ float partial[WARP];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + t;
  int lane = t % WARP;
  int warp = t / WARP;
  float sum = warp_sum(i < n ? x[i] : 0.0f);
  if (lane == 0) partial[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    sum = warp_sum(lane < blockDim.x / WARP ? partial[lane] : 0.0f);
    if (lane == 0) sums[blockIdx.x] = sum;
  }
}
