__kernel void gradient(int width, int height, __global float* image) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x < width && y < height) image[y * width + x] = (float)(x + y) / (float)(width + height);
}
