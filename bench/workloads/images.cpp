// Kernels on two-dimensional grids.

#include <algorithm>
#include <cmath>
#include <complex>

#include "problems.hpp"
#include "reference.hpp"

namespace heddle::bench {
namespace {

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

}  // namespace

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

Problem mandelbrot() {
  constexpr int n = 1024;
  constexpr int limit = 256;
  Output counts{.element = Element::i32};
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) {
      counts.expected.push_back(escape_steps({-2 + 3.0 * x / n, -1.5 + 3.0 * y / n}, limit));
    }
  }
  return problem("1024²", {n / 16, n / 16}, {16, 16}, n, n, limit, std::move(counts));
}

Problem transpose() {
  constexpr int n = 4096;
  const std::vector<float> in = random_values(std::size_t{n} * n, 1);
  Output out;
  for (int x = 0; x < n; ++x) {
    for (int y = 0; y < n; ++y) out.expected.push_back(around(in[y * n + x], 0));
  }
  return problem("4096²", {n / 32, n / 32}, {32, 8}, n, n, input(in), std::move(out));
}

Problem stencil() {
  constexpr int n = 2000;
  constexpr float rate = 0.2f;
  const std::vector<float> in = random_values(std::size_t{n} * n, 1);
  Output out;
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) {
      const int i = y * n + x;
      double value = in[i];
      if (std::min(x, y) > 0 && std::max(x, y) < n - 1) {
        for (const int offset : {-n, -1, 1, n}) value += rate * (double{in[i + offset]} - in[i]);
      }
      out.expected.push_back(around(value, 16 * roundoff));
    }
  }
  return problem("2000²", {n / 16, n / 16}, {16, 16}, n, n, rate, input(in), std::move(out));
}

Problem convolution() {
  constexpr int width = 1920;
  constexpr int height = 1080;
  constexpr int side = 5;
  constexpr int taps = side * side;
  const std::vector<float> weights = random_values(taps, 1);
  const std::vector<float> in = random_values(std::size_t{width} * height, 2);
  Output out;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      double sum = 0;
      for (int tap = 0; tap < taps; ++tap) {
        const int row = std::clamp(y + tap / side - side / 2, 0, height - 1);
        const int column = std::clamp(x + tap % side - side / 2, 0, width - 1);
        sum += double{weights[tap]} * in[row * width + column];
      }
      out.expected.push_back(around(sum, taps * side * roundoff));
    }
  }
  return problem("1920×1080", {blocks_for(width, 24), blocks_for(height, 10)}, {24, 10}, width,
                 height, input(weights), input(in), std::move(out));
}

Problem greyscale() {
  constexpr int width = 3840;
  constexpr int height = 2160;
  const auto in = random_integers<std::uint8_t>(std::size_t{3} * width * height, 1, 256);
  Output out{.element = Element::u8};
  for (std::size_t i = 0; i < in.size(); i += 3) {
    // Either way is right for a tie.
    const int thousandths = 299 * in[i] + 587 * in[i + 1] + 114 * in[i + 2];
    out.expected.push_back(between((thousandths + 499) / 1000, (thousandths + 500) / 1000));
  }
  return problem("3840×2160", {blocks_for(width, 20), blocks_for(height, 20)}, {20, 20}, width,
                 height, input(in), std::move(out));
}

}  // namespace heddle::bench
