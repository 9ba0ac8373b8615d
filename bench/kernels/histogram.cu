#define BINS 256

// Each block counts in shared memory, and then adds its counts to the total.
extern "C" __global__ void histogram(int n, const unsigned char* bytes, unsigned int* totals) {
  __shared__ unsigned int counts[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();
  int stride = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    atomicAdd(&counts[bytes[i]], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) atomicAdd(&totals[bin], counts[bin]);
}
