// Products of matrices.

#include <bit>
#include <cmath>
#include <random>

#include "problems.hpp"
#include "reference.hpp"

namespace heddle::bench {
namespace {

Output product_of(const std::vector<float>& a, const std::vector<float>& b, int n) {
  Output c;
  for (int row = 0; row < n; ++row) {
    std::vector<double> sums(n);
    for (int i = 0; i < n; ++i) {
      const double factor = a[row * n + i];
      for (int column = 0; column < n; ++column) sums[column] += factor * b[i * n + column];
    }
    // There are n roundings, of partial sums that are of the order of the root of n.
    for (const double sum : sums) c.expected.push_back(around(sum, n * std::sqrt(n) * roundoff));
  }
  return c;
}

Problem sgemm(int n, std::uint32_t tile, Extent block) {
  const std::vector<float> a = random_values(static_cast<std::size_t>(n) * n, 1);
  const std::vector<float> b = random_values(a.size(), 2);
  const std::uint32_t blocks = blocks_for(n, tile);
  return problem(std::to_string(n) + "³", {blocks, blocks}, block, n, n, n, input(a), input(b),
                 product_of(a, b, n));
}

/// Rounds `values`, which lie in [-1, 1], to multiples of 2⁻¹⁰, and gives their exact `f16` forms.
Input round_to_halves(std::vector<float>& values) {
  std::vector<std::uint16_t> halves;
  halves.reserve(values.size());
  for (float& value : values) {
    value = std::round(value * 0x1p10f) * 0x1p-10f;
    const auto magnitude = std::bit_cast<std::uint32_t>(std::abs(value) * 0x1p-112f);
    halves.push_back(static_cast<std::uint16_t>((value < 0 ? 0x8000 : 0) | magnitude >> 13));
  }
  return input(halves);
}

}  // namespace

Problem sgemm_naive() { return sgemm(512, 16, {16, 16}); }
Problem sgemm_tiled() { return sgemm(1024, 16, {16, 16}); }
Problem sgemm_registers() { return sgemm(768, 64, {256, 1}); }

Problem hgemm_mma() {
  constexpr int n = 1024;
  std::vector<float> a = random_values(std::size_t{n} * n, 1);
  std::vector<float> b = random_values(a.size(), 2);
  Input a_halves = round_to_halves(a);
  Input b_halves = round_to_halves(b);
  Problem result = problem("1024³", {n / 128, n / 128}, {256, 1}, n, n, n, std::move(a_halves),
                           std::move(b_halves), product_of(a, b, n));
  result.operations = 2.0 * n * n * n;
  return result;
}

/// Rows of 4 to 28 entries, within 2048 columns of the diagonal.
Problem spmv() {
  constexpr int rows = 1 << 18;
  constexpr int band = 4096;
  std::mt19937 random(1);
  std::vector<int> starts(rows + 1);
  for (int row = 0; row < rows; ++row) {
    starts[row + 1] = starts[row] + 4 + static_cast<int>(random() % 25);
  }
  const std::vector<float> values = random_values(starts.back(), 2);
  const std::vector<float> x = random_values(rows, 3);
  std::vector<int> columns(values.size());
  Output y;
  for (int row = 0; row < rows; ++row) {
    const int length = starts[row + 1] - starts[row];
    const int gap = band / length;
    double sum = 0;
    for (int j = 0; j < length; ++j) {
      const int i = starts[row] + j;
      columns[i] = (row + rows - band / 2 + j * gap + static_cast<int>(random() % gap)) % rows;
      sum += double{values[i]} * x[columns[i]];
    }
    y.expected.push_back(around(sum, length * length * roundoff));
  }
  return problem("2¹⁸ rows of 4–28", {rows / 256, 1}, {256, 1}, rows, input(starts), input(columns),
                 input(values), input(x), std::move(y));
}

}  // namespace heddle::bench
