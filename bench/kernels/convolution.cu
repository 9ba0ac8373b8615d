#define RADIUS 2
#define SIDE (2 * RADIUS + 1)

// Pixels beyond the edge repeat the nearest one.
extern "C" __global__ void convolution(int width, int height, const float* weights, const float* in,
                                       float* out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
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
