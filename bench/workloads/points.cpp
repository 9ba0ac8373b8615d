// Kernels with a thread for each body, point or sample.

#include <algorithm>
#include <array>
#include <cmath>

#include "problems.hpp"
#include "reference.hpp"

namespace heddle::bench {
namespace {

struct Particle {
  std::array<float, 3> position;
  std::array<float, 3> velocity;
  float mass;
};

/// Marsaglia's xorshift32, as a number in [0, 1) of 24 bits.
double next_uniform(std::uint32_t& state) {
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return (state >> 8) * 0x1p-24;
}

}  // namespace

Problem nbody() {
  constexpr int n = 4096;
  constexpr float softening = 0.01f;
  const std::vector<float> bodies = random_between(std::size_t{4} * n, 1, 0.5f, 2.5f);
  Output accelerations;
  for (std::size_t self = 0; self < bodies.size(); self += 4) {
    std::array<double, 3> sums{};
    double magnitudes = 0;
    for (std::size_t other = 0; other < bodies.size(); other += 4) {
      std::array<double, 3> gap{};
      for (int axis = 0; axis < 3; ++axis) gap[axis] = bodies[other + axis] - bodies[self + axis];
      const double square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + softening;
      const double strength = bodies[other + 3] / square;
      const double pull = strength / std::sqrt(square);
      for (int axis = 0; axis < 3; ++axis) sums[axis] += gap[axis] * pull;
      magnitudes += strength;
    }
    for (const double sum : sums) {
      accelerations.expected.push_back(around(sum, std::sqrt(n) * roundoff * magnitudes));
    }
    accelerations.expected.push_back(around(0, 0));
  }
  return problem("4096", {n / 128, 1}, {128, 1}, n, softening, input(bodies),
                 std::move(accelerations));
}

Problem particles() {
  constexpr int n = 2'000'000;
  constexpr float step = 0.05f;
  constexpr float drag = 0.5f;
  constexpr double tolerance = 16 * roundoff;
  const std::vector<float> values = random_values(std::size_t{7} * n, 1);
  std::vector<Particle> before;
  before.reserve(n);
  for (auto v = values.begin(); v != values.end(); v += 7) {
    before.push_back({{v[0], v[1], std::abs(v[2])}, {v[3], v[4], v[5]}, v[6] + 2});
  }
  Output after{.initial = bytes_of(before)};
  for (const Particle& particle : before) {
    std::array<double, 3> position{};
    std::array<double, 3> velocity{};
    for (int axis = 0; axis < 3; ++axis) {
      const double force = -double{drag} * particle.velocity[axis];
      velocity[axis] =
          particle.velocity[axis] + step * (force / particle.mass - (axis == 2 ? 9.81 : 0));
      position[axis] = particle.position[axis] + step * velocity[axis];
    }
    const double height = position[2];
    position[2] = std::abs(height);
    if (height < 0) velocity[2] = -velocity[2];
    for (const double value : position) after.expected.push_back(around(value, tolerance));
    for (const double value : velocity) after.expected.push_back(around(value, tolerance));
    // One that just touches the floor may bounce or not.
    if (std::abs(height) < tolerance) {
      after.expected.back() = around(0, std::abs(velocity[2]) + tolerance);
    }
    after.expected.push_back(around(particle.mass, 0));
  }
  return problem("2×10⁶ of 28 bytes", {n / 100, 1}, {100, 1}, n, step, drag, std::move(after));
}

/// The coordinates are small whole numbers, so that every distance is exact.
Problem kmeans() {
  constexpr int n = 200'000;
  constexpr int clusters = 16;
  constexpr int features = 12;
  const auto points = random_integers<float>(std::size_t{n} * features, 1, 1000);
  const auto centres = random_integers<float>(std::size_t{clusters} * features, 2, 1000);
  std::vector<int> labels(n);
  for (int i = 0; i < n; ++i) {
    std::array<double, clusters> distances{};
    for (int j = 0; j < clusters * features; ++j) {
      const double gap = points[i * features + j % features] - centres[j];
      distances[j / features] += gap * gap;
    }
    labels[i] = static_cast<int>(std::ranges::min_element(distances) - distances.begin());
  }
  return problem("2×10⁵×12, 16 centres", {blocks_for(n, 192), 1}, {192, 1}, n, clusters, features,
                 input(points), input(centres), exactly(labels));
}

Problem monte_carlo() {
  constexpr int n = 1 << 16;
  constexpr int darts = 500;
  const auto seeds = random_integers<std::uint32_t>(n, 1, 0xffffffff);
  Output hits{.element = Element::i32};
  for (std::uint32_t state : seeds) {
    int surely = 0;
    int possibly = 0;
    for (int dart = 0; dart < darts; ++dart) {
      const double x = next_uniform(state);
      const double y = next_uniform(state);
      surely += x * x + y * y < 1 - 4 * roundoff ? 1 : 0;
      possibly += x * x + y * y < 1 + 4 * roundoff ? 1 : 0;
    }
    hits.expected.push_back(between(surely, possibly));
  }
  return problem("2¹⁶×500", {n / 256, 1}, {256, 1}, n, darts, input(seeds), std::move(hits));
}

}  // namespace heddle::bench
