typedef struct {
  unsigned char red, green, blue;
} Pixel;

__kernel void greyscale(int width, int height, __global const Pixel* in,
                        __global unsigned char* out) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x >= width || y >= height) return;
  Pixel pixel = in[y * width + x];
  float luma = 0.299f * pixel.red + 0.587f * pixel.green + 0.114f * pixel.blue;
  out[y * width + x] = (unsigned char)(luma + 0.5f);
}
