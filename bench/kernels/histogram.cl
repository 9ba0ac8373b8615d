#define BINS 256

// Each block counts in shared memory, and then adds its counts to the total.
__kernel void histogram(int n, __global const unsigned char* bytes, __global unsigned int* totals) {
  __local unsigned int counts[BINS];
  for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) counts[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  int stride = get_global_size(0);
  for (int i = get_global_id(0); i < n; i += stride) {
    atomic_add(&counts[bytes[i]], 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
    atomic_add(&totals[bin], counts[bin]);
}
