// To add a kernel: write kernels/NAME.cu and kernels/NAME.cl, and give it a function and a row of
// the table here. References are in double precision, and share no code with the kernels.

#include "workloads.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <random>
#include <utility>

namespace heddle::bench {
namespace {

/// The largest relative error of one rounding to `float`.
constexpr double roundoff = 0x1p-24;

/// Uniform in [-scale, scale), and the same with every standard library.
std::vector<float> random_values(std::size_t count, std::uint32_t seed, float scale = 1) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = scale * (static_cast<float>(random() >> 8) * 0x1p-23f - 1);
  return values;
}

Bounds around(double value, double tolerance) {
  return {static_cast<float>(value - tolerance), static_cast<float>(value + tolerance)};
}

template <class... Arguments>
Problem problem(std::string size, Extent grid, Extent block, Arguments... arguments) {
  Problem result{.size = std::move(size), .grid = grid, .block = block};
  (result.arguments.emplace_back(std::move(arguments)), ...);
  return result;
}

Problem saxpy() {
  constexpr int n = 1 << 24;
  constexpr float a = 2.5f;
  Input x{random_values(n, 1)};
  Output y{.initial = random_values(n, 2)};
  for (int i = 0; i < n; ++i) {
    y.expected.push_back(around(double{a} * x.values[i] + y.initial[i], 8 * roundoff));
  }
  return problem("2²⁴", {n / 256, 1}, {256, 1}, n, a, std::move(x), std::move(y));
}

Problem gradient() {
  constexpr int n = 4096;
  Output image;
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) {
      const double value = (x + y) / (2.0 * n);
      // OpenCL lets a division be 2.5 units in the last place out.
      image.expected.push_back(around(value, 6 * roundoff * value));
    }
  }
  return problem("4096²", {n / 16, n / 16}, {16, 16}, n, n, std::move(image));
}

Problem sgemm(int n) {
  Input a{random_values(static_cast<std::size_t>(n) * n, 1)};
  Input b{random_values(a.values.size(), 2)};
  Output c;
  for (int row = 0; row < n; ++row) {
    std::vector<double> sums(n);
    for (int i = 0; i < n; ++i) {
      const double factor = a.values[row * n + i];
      for (int column = 0; column < n; ++column) sums[column] += factor * b.values[i * n + column];
    }
    // There are n roundings, of partial sums that are of the order of the root of n.
    for (const double sum : sums) c.expected.push_back(around(sum, n * std::sqrt(n) * roundoff));
  }
  const auto blocks = static_cast<std::uint32_t>(n / 16);
  return problem(std::to_string(n) + "³", {blocks, blocks}, {16, 16}, n, n, n, std::move(a),
                 std::move(b), std::move(c));
}

Problem tree_sum() {
  constexpr int n = 1 << 24;
  constexpr int block = 256;
  constexpr int levels = 8;
  Input x{random_values(n, 1)};
  Output sums;
  for (auto part = x.values.begin(); part != x.values.end(); part += block) {
    const double sum = std::accumulate(part, part + block, 0.0);
    sums.expected.push_back(around(sum, levels * block * roundoff));
  }
  return problem("2²⁴", {n / block, 1}, {block, 1}, n, std::move(x), std::move(sums));
}

Problem softmax() {
  constexpr int rows = 4096;
  constexpr int columns = 1024;
  Input x{random_values(std::size_t{rows} * columns, 1, 4)};
  Output y;
  for (auto row = x.values.begin(); row != x.values.end(); row += columns) {
    std::vector<double> powers(row, row + columns);
    for (double& power : powers) power = std::exp(power);
    const double sum = std::accumulate(powers.begin(), powers.end(), 0.0);
    for (const double power : powers) {
      y.expected.push_back(around(power / sum, 64 * roundoff * power / sum));
    }
  }
  return problem("4096×1024", {rows, 1}, {256, 1}, rows, columns, std::move(x), std::move(y));
}

/// Compilers may fuse the kernel's products and sums as they like, and near the edge of the set
/// that changes the count. So this carries a bound on how far an orbit in `float` can have
/// strayed, and gives the first step at which it may have escaped and the first at which it must.
Bounds escape_steps(std::complex<double> c, int limit) {
  std::complex<double> z;
  double stray = 0;
  int earliest = limit;
  int step = 0;
  for (; step < limit; ++step) {
    const double radius = std::sqrt(std::norm(z));
    const double doubt = stray + 4 * roundoff * radius;
    if (radius + doubt > 2) earliest = std::min(earliest, step);
    if (radius - doubt > 2) break;
    stray = stray * (2 * radius + stray) + 4 * roundoff * (radius * radius + 2);
    z = z * z + c;
  }
  return {static_cast<float>(earliest), static_cast<float>(step)};
}

Problem mandelbrot() {
  constexpr int n = 1024;
  constexpr int limit = 256;
  Output counts{.is_integer = true};
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) {
      counts.expected.push_back(escape_steps({-2 + 3.0 * x / n, -1.5 + 3.0 * y / n}, limit));
    }
  }
  return problem("1024²", {n / 16, n / 16}, {16, 16}, n, n, limit, std::move(counts));
}

Problem transpose() {
  constexpr int n = 4096;
  Input in{random_values(std::size_t{n} * n, 1)};
  Output out;
  for (int x = 0; x < n; ++x) {
    for (int y = 0; y < n; ++y) out.expected.push_back(around(in.values[y * n + x], 0));
  }
  return problem("4096²", {n / 32, n / 32}, {32, 8}, n, n, std::move(in), std::move(out));
}

Problem empty() { return {.size = "one block", .block = {32, 1}, .launches_per_sample = 2000}; }

constexpr auto table = std::to_array<Workload>({
    {"saxpy", "saxpy", saxpy},
    {"gradient", "gradient", gradient},
    {"sgemm_naive", "naive SGEMM", [] { return sgemm(512); }},
    {"sgemm_tiled", "shared-memory tiled SGEMM", [] { return sgemm(1024); }},
    {"tree_sum", "shared-memory tree sum", tree_sum},
    {"softmax", "softmax, a block for each row", softmax},
    {"mandelbrot", "Mandelbrot, 256 iterations", mandelbrot},
    {"transpose", "tiled transpose, padded 32×33", transpose},
    {"empty", "empty launch and wait", empty},
});

}  // namespace

std::span<const Workload> workloads() { return table; }

}  // namespace heddle::bench
