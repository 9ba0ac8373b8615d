extern "C" __global__ void gradient(int width, int height, float* image) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) image[y * width + x] = (float)(x + y) / (float)(width + height);
}
