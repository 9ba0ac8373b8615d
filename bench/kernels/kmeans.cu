// Labels each point with its nearest centre. Points and centres are rows of `features` numbers.
extern "C" __global__ void kmeans(int n, int clusters, int features, const float* points,
                                  const float* centres, int* labels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float least = INFINITY;
  int nearest = 0;
  for (int cluster = 0; cluster < clusters; ++cluster) {
    float distance = 0.0f;
    for (int j = 0; j < features; ++j) {
      float gap = points[i * features + j] - centres[cluster * features + j];
      distance += gap * gap;
    }
    if (distance < least) {
      least = distance;
      nearest = cluster;
    }
  }
  labels[i] = nearest;
}
