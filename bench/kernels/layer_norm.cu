#define BLOCK 128

__device__ float block_sum(float value, float* partial) {
  int t = threadIdx.x;
  partial[t] = value;
  __syncthreads();
  for (int step = BLOCK / 2; step > 0; step >>= 1) {
    if (t < step) partial[t] += partial[t + step];
    __syncthreads();
  }
  float sum = partial[0];
  __syncthreads();
  return sum;
}

// A block for each row, whose length is a multiple of 4.
extern "C" __global__ void layer_norm(int columns, float epsilon, const float4* x,
                                      const float4* gains, const float4* biases, float4* y) {
  __shared__ float partial[BLOCK];
  int quads = columns / 4;
  const float4* in = x + blockIdx.x * quads;
  float4* out = y + blockIdx.x * quads;

  float sum = 0.0f;
  for (int i = threadIdx.x; i < quads; i += BLOCK) {
    float4 v = in[i];
    sum += v.x + v.y + v.z + v.w;
  }
  float mean = block_sum(sum, partial) / columns;

  float squares = 0.0f;
  for (int i = threadIdx.x; i < quads; i += BLOCK) {
    float4 v = in[i];
    float a = v.x - mean, b = v.y - mean, c = v.z - mean, d = v.w - mean;
    squares += a * a + b * b + c * c + d * d;
  }
  float scale = rsqrtf(block_sum(squares, partial) / columns + epsilon);

  for (int i = threadIdx.x; i < quads; i += BLOCK) {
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
