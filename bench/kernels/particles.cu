typedef struct {
  float x, y, z;
  float vx, vy, vz;
  float mass;
} Particle;

// One step under gravity and drag. A particle that goes below the floor bounces.
extern "C" __global__ void particles(int n, float step, float drag, Particle* all) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Particle p = all[i];
  float kept = 1.0f - drag * step / p.mass;
  p.vx *= kept;
  p.vy *= kept;
  p.vz = p.vz * kept - 9.81f * step;
  p.x += p.vx * step;
  p.y += p.vy * step;
  p.z += p.vz * step;
  if (p.z < 0.0f) {
    p.z = -p.z;
    p.vz = -p.vz;
  }
  all[i] = p;
}
