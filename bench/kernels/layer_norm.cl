#define BLOCK 128

float block_sum(float value, __local float* partial) {
  int t = get_local_id(0);
  partial[t] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = BLOCK / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  float sum = partial[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return sum;
}

// A block for each row, whose length is a multiple of 4.
__kernel void layer_norm(int columns, float epsilon, __global const float4* x,
                         __global const float4* gains, __global const float4* biases,
                         __global float4* y) {
  __local float partial[BLOCK];
  int quads = columns / 4;
  __global const float4* in = x + get_group_id(0) * quads;
  __global float4* out = y + get_group_id(0) * quads;

  float sum = 0.0f;
  for (int i = get_local_id(0); i < quads; i += BLOCK) {
    float4 v = in[i];
    sum += v.x + v.y + v.z + v.w;
  }
  float mean = block_sum(sum, partial) / columns;

  float squares = 0.0f;
  for (int i = get_local_id(0); i < quads; i += BLOCK) {
    float4 v = in[i];
    float a = v.x - mean, b = v.y - mean, c = v.z - mean, d = v.w - mean;
    squares += a * a + b * b + c * c + d * d;
  }
  float scale = rsqrt(block_sum(squares, partial) / columns + epsilon);

  for (int i = get_local_id(0); i < quads; i += BLOCK) {
    float4 v = in[i];
    float4 gain = gains[i];
    float4 bias = biases[i];
    v.x = (v.x - mean) * scale * gain.x + bias.x;
    v.y = (v.y - mean) * scale * gain.y + bias.y;
    v.z = (v.z - mean) * scale * gain.z + bias.z;
    v.w = (v.w - mean) * scale * gain.w + bias.w;
    out[i] = v;
  }
}
