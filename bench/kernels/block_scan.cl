#define BLOCK 256
#define SPAN (2 * BLOCK)

// Blelloch's exclusive scan of each SPAN elements, with their total for a later pass.
__kernel void block_scan(int n, __global const int* in, __global int* out, __global int* totals) {
  __local int tree[SPAN];
  int t = get_local_id(0);
  int i = get_group_id(0) * SPAN + t;
  tree[t] = i < n ? in[i] : 0;
  tree[t + BLOCK] = i + BLOCK < n ? in[i + BLOCK] : 0;
  for (int step = 1; step < SPAN; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int right = (t + 1) * 2 * step - 1;
    if (right < SPAN) tree[right] += tree[right - step];
  }
  if (t == 0) {
    totals[get_group_id(0)] = tree[SPAN - 1];
    tree[SPAN - 1] = 0;
  }
  for (int step = BLOCK; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int right = (t + 1) * 2 * step - 1;
    if (right < SPAN) {
      int left = tree[right - step];
      tree[right - step] = tree[right];
      tree[right] += left;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < n) out[i] = tree[t];
  if (i + BLOCK < n) out[i + BLOCK] = tree[t + BLOCK];
}
