#define BLOCK 512

// Each block sorts its own BLOCK keys.
extern "C" __global__ void bitonic_sort(const int* in, int* out) {
  __shared__ int keys[BLOCK];
  int t = threadIdx.x;
  int i = blockIdx.x * BLOCK + t;
  keys[t] = in[i];
  __syncthreads();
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
      __syncthreads();
    }
  }
  out[i] = keys[t];
}
