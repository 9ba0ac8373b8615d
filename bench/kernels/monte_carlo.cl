unsigned int xorshift(unsigned int state) {
  state ^= state << 13;
  state ^= state >> 17;
  return state ^ (state << 5);
}

// Throws darts at a square, and counts those inside the quarter circle.
__kernel void monte_carlo(int n, int darts, __global const unsigned int* seeds,
                          __global int* hits) {
  int i = get_global_id(0);
  if (i >= n) return;
  unsigned int state = seeds[i];
  int count = 0;
  for (int dart = 0; dart < darts; ++dart) {
    state = xorshift(state);
    float x = (state >> 8) * (1.0f / 16777216.0f);
    state = xorshift(state);
    float y = (state >> 8) * (1.0f / 16777216.0f);
    if (x * x + y * y < 1.0f) ++count;
  }
  hits[i] = count;
}
