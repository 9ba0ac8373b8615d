// Labels each point with its nearest centre. Points and centres are rows of `features` numbers.
__kernel void kmeans(int n, int clusters, int features, __global const float* points,
                     __global const float* centres, __global int* labels) {
  int i = get_global_id(0);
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
