#define TILE 32
#define ROWS 8

// `in` is height by width. A block of TILE by ROWS threads moves one tile.
__kernel void transpose(int width, int height, __global const float* in, __global float* out) {
  __local float tile[TILE][TILE + 1];
  int x = get_group_id(0) * TILE + get_local_id(0);
  int y = get_group_id(1) * TILE + get_local_id(1);
  for (int j = 0; j < TILE; j += ROWS) {
    if (x < width && y + j < height)
      tile[get_local_id(1) + j][get_local_id(0)] = in[(y + j) * width + x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  x = get_group_id(1) * TILE + get_local_id(0);
  y = get_group_id(0) * TILE + get_local_id(1);
  for (int j = 0; j < TILE; j += ROWS) {
    if (x < height && y + j < width)
      out[(y + j) * height + x] = tile[get_local_id(0)][get_local_id(1) + j];
  }
}
