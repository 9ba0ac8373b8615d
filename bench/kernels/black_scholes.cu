// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
__device__ float normal_below(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float series = 1.330274429f;
  series = series * k - 1.821255978f;
  series = series * k + 1.781477937f;
  series = series * k - 0.356563782f;
  series = series * k + 0.319381530f;
  float tail = 0.39894228f * expf(-0.5f * d * d) * series * k;
  return d > 0.0f ? 1.0f - tail : tail;
}

// The prices of European options.
extern "C" __global__ void black_scholes(int n, float rate, float volatility, const float* spots,
                                         const float* strikes, const float* terms, float* calls,
                                         float* puts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float spot = spots[i];
  float strike = strikes[i];
  float years = terms[i];
  float spread = volatility * sqrtf(years);
  float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
  float n1 = normal_below(d1);
  float n2 = normal_below(d1 - spread);
  float discounted = strike * expf(-rate * years);
  calls[i] = spot * n1 - discounted * n2;
  puts[i] = discounted * (1.0f - n2) - spot * (1.0f - n1);
}
