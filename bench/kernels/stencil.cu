#define TILE 16

// One step of the heat equation on a five-point stencil. The border stays as it is.
extern "C" __global__ void stencil(int width, int height, float rate, const float* in, float* out) {
  __shared__ float tile[TILE + 2][TILE + 2];
  int x = blockIdx.x * TILE + threadIdx.x;
  int y = blockIdx.y * TILE + threadIdx.y;
  int tx = threadIdx.x + 1;
  int ty = threadIdx.y + 1;
  int i = y * width + x;
  bool inside = x < width && y < height;
  if (inside) {
    tile[ty][tx] = in[i];
    if (tx == 1 && x > 0) tile[ty][0] = in[i - 1];
    if (tx == TILE && x < width - 1) tile[ty][TILE + 1] = in[i + 1];
    if (ty == 1 && y > 0) tile[0][tx] = in[i - width];
    if (ty == TILE && y < height - 1) tile[TILE + 1][tx] = in[i + width];
  }
  __syncthreads();
  if (!inside) return;
  float value = tile[ty][tx];
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    float around = tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx];
    value += rate * (around - 4.0f * value);
  }
  out[i] = value;
}
