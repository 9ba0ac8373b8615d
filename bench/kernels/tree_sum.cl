#define BLOCK 256

// Each block writes the sum of its part of x.
__kernel void tree_sum(int n, __global const float* x, __global float* sums) {
  __local float partial[BLOCK];
  int t = get_local_id(0);
  int i = get_global_id(0);
  partial[t] = i < n ? x[i] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = get_local_size(0) / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}
