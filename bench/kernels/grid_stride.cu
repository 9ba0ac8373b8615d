// The triad of the STREAM benchmark, for any length on any grid.
extern "C" __global__ void grid_stride(size_t n, float scale, const float* a, const float* b,
                                       float* c) {
  size_t stride = (size_t)gridDim.x * blockDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    c[i] = a[i] + scale * b[i];
  }
}
