#define BLOCK 128

// The acceleration of each body by all the others. A body's w is its mass.
__kernel void nbody(int n, float softening, __global const float4* bodies,
                    __global float4* accelerations) {
  __local float4 tile[BLOCK];
  int t = get_local_id(0);
  int i = get_group_id(0) * BLOCK + t;
  float4 self = bodies[min(i, n - 1)];
  float ax = 0.0f, ay = 0.0f, az = 0.0f;
  for (int start = 0; start < n; start += BLOCK) {
    tile[t] = start + t < n ? bodies[start + t] : (float4)(0.0f, 0.0f, 0.0f, 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
    for (int j = 0; j < BLOCK; ++j) {
      float4 other = tile[j];
      float dx = other.x - self.x;
      float dy = other.y - self.y;
      float dz = other.z - self.z;
      float inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
      float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) accelerations[i] = (float4)(ax, ay, az, 0.0f);
}
