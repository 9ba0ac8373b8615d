#define TILE 16

// One step of the heat equation on a five-point stencil. The border stays as it is.
__kernel void stencil(int width, int height, float rate, __global const float* in,
                      __global float* out) {
  __local float tile[TILE + 2][TILE + 2];
  int x = get_group_id(0) * TILE + get_local_id(0);
  int y = get_group_id(1) * TILE + get_local_id(1);
  int tx = get_local_id(0) + 1;
  int ty = get_local_id(1) + 1;
  int i = y * width + x;
  bool inside = x < width && y < height;
  if (inside) {
    tile[ty][tx] = in[i];
    if (tx == 1 && x > 0) tile[ty][0] = in[i - 1];
    if (tx == TILE && x < width - 1) tile[ty][TILE + 1] = in[i + 1];
    if (ty == 1 && y > 0) tile[0][tx] = in[i - width];
    if (ty == TILE && y < height - 1) tile[TILE + 1][tx] = in[i + width];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!inside) return;
  float value = tile[ty][tx];
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    float around = tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx];
    value += rate * (around - 4.0f * value);
  }
  out[i] = value;
}
