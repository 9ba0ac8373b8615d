// Kernels in which each result depends on a few inputs at the same index.

#include <cmath>
#include <numbers>

#include "problems.hpp"
#include "reference.hpp"

namespace heddle::bench {
namespace {

double normal_below(double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; }

}  // namespace

Problem saxpy() {
  constexpr int n = 1 << 24;
  constexpr float a = 2.5f;
  const std::vector<float> x = random_values(n, 1);
  const std::vector<float> before = random_values(n, 2);
  Output y{.initial = bytes_of(before)};
  for (int i = 0; i < n; ++i) {
    y.expected.push_back(around(double{a} * x[i] + before[i], 8 * roundoff));
  }
  return problem("2²⁴", {n / 256, 1}, {256, 1}, n, a, input(x), std::move(y));
}

Problem grid_stride() {
  constexpr std::uint64_t n = 10'000'000;
  constexpr std::uint32_t blocks = 8 * 132;  // what fills an H100
  constexpr float scale = 3;
  const std::vector<float> a = random_values(n, 1);
  const std::vector<float> b = random_values(n, 2);
  Output c;
  for (std::size_t i = 0; i < n; ++i) {
    c.expected.push_back(around(a[i] + double{scale} * b[i], 8 * roundoff));
  }
  return problem("10⁷", {blocks, 1}, {256, 1}, n, scale, input(a), input(b), std::move(c));
}

Problem black_scholes() {
  constexpr int n = 1 << 21;
  constexpr float rate = 0.02f;
  constexpr float volatility = 0.3f;
  const std::vector<float> spots = random_between(n, 1, 5, 30);
  const std::vector<float> strikes = random_between(n, 2, 1, 100);
  const std::vector<float> terms = random_between(n, 3, 0.25f, 10);
  Output calls;
  Output puts;
  for (int i = 0; i < n; ++i) {
    const double spot = spots[i];
    const double discounted = strikes[i] * std::exp(-double{rate} * terms[i]);
    const double spread = volatility * std::sqrt(double{terms[i]});
    const double d = std::log(spot / discounted) / spread + spread / 2;
    const double call = spot * normal_below(d) - discounted * normal_below(d - spread);
    const double tolerance = 32 * roundoff * (spot + discounted);
    calls.expected.push_back(around(call, tolerance));
    puts.expected.push_back(around(call - spot + discounted, tolerance));
  }
  return problem("2²¹", {n / 128, 1}, {128, 1}, n, rate, volatility, input(spots), input(strikes),
                 input(terms), std::move(calls), std::move(puts));
}

}  // namespace heddle::bench
