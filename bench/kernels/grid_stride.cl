// The triad of the STREAM benchmark, for any length on any grid.
__kernel void grid_stride(ulong n, float scale, __global const float* a, __global const float* b,
                          __global float* c) {
  size_t stride = get_global_size(0);
  for (size_t i = get_global_id(0); i < n; i += stride) {
    c[i] = a[i] + scale * b[i];
  }
}
