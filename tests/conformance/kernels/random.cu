#include <curand_kernel.h>

// Each thread has a subsequence of its own.
__global__ void philox(unsigned long long seed, uint4* out) {
  curandStatePhilox4_32_10_t state;
  curand_init(seed, threadIdx.x, 0, &state);
  out[2 * threadIdx.x] = curand4(&state);
  out[2 * threadIdx.x + 1] = curand4(&state);
}

// Skipping ahead multiplies by matrices from the header's tables. Drawing is shifts and additions.
__global__ void skip_and_draw(unsigned* skipped, unsigned* drawn) {
  curandState state;
  curand_init(1234, 3, 37 * threadIdx.x, &state);
  skipped[threadIdx.x] = curand(&state);
  if (threadIdx.x != 0) return;
  curand_init(1234, 3, 0, &state);
  for (int i = 0; i < 37 * blockDim.x; ++i) drawn[i] = curand(&state);
}

__global__ void normals(float* single, double* twice) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(7, i, 0, &state);
  single[i] = curand_normal(&state);
  twice[i] = curand_normal_double(&state);
}
