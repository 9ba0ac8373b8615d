typedef struct {
  unsigned char red, green, blue;
} Pixel;

extern "C" __global__ void greyscale(int width, int height, const Pixel* in, unsigned char* out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  Pixel pixel = in[y * width + x];
  float luma = 0.299f * pixel.red + 0.587f * pixel.green + 0.114f * pixel.blue;
  out[y * width + x] = (unsigned char)(luma + 0.5f);
}
