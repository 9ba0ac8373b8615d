typedef struct {
  float x, y, z;
  float vx, vy, vz;
  float mass;
} Particle;

// One step under gravity and drag. A particle that goes below the floor bounces.
__kernel void particles(int n, float step, float drag, __global Particle* all) {
  int i = get_global_id(0);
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
