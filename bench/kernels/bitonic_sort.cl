#define BLOCK 512

// Each block sorts its own BLOCK keys.
__kernel void bitonic_sort(__global const int* in, __global int* out) {
  __local int keys[BLOCK];
  int t = get_local_id(0);
  int i = get_group_id(0) * BLOCK + t;
  keys[t] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int size = 2; size <= BLOCK; size *= 2) {
    for (int step = size / 2; step > 0; step /= 2) {
      int partner = t ^ step;
      if (partner > t) {
        int mine = keys[t];
        int theirs = keys[partner];
        bool ascending = (t & size) == 0;
        if ((mine > theirs) == ascending) {
          keys[t] = theirs;
          keys[partner] = mine;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  out[i] = keys[t];
}
