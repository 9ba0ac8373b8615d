// The iterations before escape, over [-2, 1] by [-1.5, 1.5].
extern "C" __global__ void mandelbrot(int width, int height, int limit, int* counts) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float c_real = -2.0f + 3.0f * x / width;
  float c_imaginary = -1.5f + 3.0f * y / height;
  float real = 0.0f;
  float imaginary = 0.0f;
  int count = 0;
  while (count < limit && real * real + imaginary * imaginary <= 4.0f) {
    float next_real = real * real - imaginary * imaginary + c_real;
    imaginary = 2.0f * real * imaginary + c_imaginary;
    real = next_real;
    ++count;
  }
  counts[y * width + x] = count;
}
