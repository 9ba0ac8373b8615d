// Kernels in which the threads of a block work together on one result.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problems.hpp"
#include "reference.hpp"

namespace heddle::bench {

Problem block_sums() {
  constexpr int n = 1 << 24;
  constexpr int block = 256;
  constexpr int levels = 8;
  const std::vector<float> x = random_values(n, 1);
  Output sums;
  for (auto part = x.begin(); part != x.end(); part += block) {
    const double sum = std::accumulate(part, part + block, 0.0);
    sums.expected.push_back(around(sum, levels * block * roundoff));
  }
  return problem("2²⁴", {n / block, 1}, {block, 1}, n, input(x), std::move(sums));
}

Problem softmax() {
  constexpr int rows = 4096;
  constexpr int columns = 1024;
  const std::vector<float> x = random_values(std::size_t{rows} * columns, 1, 4);
  Output y;
  for (auto row = x.begin(); row != x.end(); row += columns) {
    std::vector<double> powers(row, row + columns);
    for (double& power : powers) power = std::exp(power);
    const double sum = std::accumulate(powers.begin(), powers.end(), 0.0);
    for (const double power : powers) {
      y.expected.push_back(around(power / sum, 64 * roundoff * power / sum));
    }
  }
  return problem("4096×1024", {rows, 1}, {256, 1}, rows, columns, input(x), std::move(y));
}

Problem layer_norm() {
  constexpr int rows = 4096;
  constexpr int columns = 1024;
  constexpr float epsilon = 1e-5f;
  const std::vector<float> x = random_between(std::size_t{rows} * columns, 1, -1, 3);
  const std::vector<float> gains = random_values(columns, 2);
  const std::vector<float> biases = random_values(columns, 3);
  Output y;
  for (auto row = x.begin(); row != x.end(); row += columns) {
    const double mean = std::accumulate(row, row + columns, 0.0) / columns;
    double variance = 0;
    for (int i = 0; i < columns; ++i) variance += (row[i] - mean) * (row[i] - mean) / columns;
    const double deviation = std::sqrt(variance + epsilon);
    for (int i = 0; i < columns; ++i) {
      y.expected.push_back(
          around((row[i] - mean) / deviation * gains[i] + biases[i], 64 * roundoff));
    }
  }
  return problem("4096×1024", {rows, 1}, {128, 1}, columns, epsilon, input(x), input(gains),
                 input(biases), std::move(y));
}

Problem histogram() {
  constexpr int n = 1 << 23;
  constexpr int bins = 256;
  const auto bytes = random_integers<std::uint8_t>(n, 1, bins);
  std::vector<int> counts(bins);
  for (const std::uint8_t byte : bytes) ++counts[byte];
  Output totals = exactly(counts);
  totals.initial = bytes_of(std::vector<int>(bins));
  return problem("2²³ bytes", {512, 1}, {256, 1}, n, input(bytes), std::move(totals));
}

Problem block_scan() {
  constexpr int n = 1 << 22;
  constexpr int span = 512;
  const auto in = random_integers<int>(n, 1, 1000);
  std::vector<int> out(n);
  std::vector<int> totals(n / span);
  for (int i = 0; i < n; ++i) {
    out[i] = totals[i / span];
    totals[i / span] += in[i];
  }
  return problem("2²²", {n / span, 1}, {span / 2, 1}, n, input(in), exactly(out), exactly(totals));
}

Problem bitonic_sort() {
  constexpr int n = 1 << 19;
  constexpr int block = 512;
  const auto in = random_integers<int>(n, 1, 1 << 24);
  std::vector<int> out = in;
  for (auto part = out.begin(); part != out.end(); part += block) std::sort(part, part + block);
  return problem("2¹⁹", {n / block, 1}, {block, 1}, input(in), exactly(out));
}

}  // namespace heddle::bench
