#define BLOCK 256
#define SPAN (2 * BLOCK)

// Blelloch's exclusive scan of each SPAN elements, with their total for a later pass.
extern "C" __global__ void block_scan(int n, const int* in, int* out, int* totals) {
  __shared__ int tree[SPAN];
  int t = threadIdx.x;
  int i = blockIdx.x * SPAN + t;
  tree[t] = i < n ? in[i] : 0;
  tree[t + BLOCK] = i + BLOCK < n ? in[i + BLOCK] : 0;
  for (int step = 1; step < SPAN; step *= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * step - 1;
    if (right < SPAN) tree[right] += tree[right - step];
  }
  if (t == 0) {
    totals[blockIdx.x] = tree[SPAN - 1];
    tree[SPAN - 1] = 0;
  }
  for (int step = BLOCK; step > 0; step /= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * step - 1;
    if (right < SPAN) {
      int left = tree[right - step];
      tree[right - step] = tree[right];
      tree[right] += left;
    }
  }
  __syncthreads();
  if (i < n) out[i] = tree[t];
  if (i + BLOCK < n) out[i + BLOCK] = tree[t + BLOCK];
}
