// OpenCL's form of a sum by shuffles is `sub_group_reduce_add`, at the runtime's own width. Both
// peers run it faster than a tree of `sub_group_shuffle_xor`, or one in local memory.

// Each block writes the sum of its part of x.
__kernel void shuffle_sum(int n, __global const float* x, __global float* sums) {
  __local float partial[64];
  int i = get_global_id(0);
  float sum = sub_group_reduce_add(i < n ? x[i] : 0.0f);
  if (get_sub_group_local_id() == 0) partial[get_sub_group_id()] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    sum = 0.0f;
    for (int j = 0; j < get_num_sub_groups(); ++j) sum += partial[j];
    sums[get_group_id(0)] = sum;
  }
}
