#define RADIUS 2
#define SIDE (2 * RADIUS + 1)

// Pixels beyond the edge repeat the nearest one.
__kernel void convolution(int width, int height, __global const float* weights,
                          __global const float* in, __global float* out) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0.0f;
#pragma unroll
  for (int j = 0; j < SIDE; ++j) {
    int row = min(max(y + j - RADIUS, 0), height - 1);
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
      int column = min(max(x + i - RADIUS, 0), width - 1);
      sum += weights[j * SIDE + i] * in[row * width + column];
    }
  }
  out[y * width + x] = sum;
}
