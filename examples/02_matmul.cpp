// A tiled matrix product: shared memory, barriers, a traced loop and an unrolled one.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>
#include <vector>

#include "heddle/heddle.hpp"
#include "listing.hpp"
#include "scenarios.hpp"

namespace heddle::examples {
namespace {

constexpr int tile = 16;

/// The element of a matrix, or 0 beyond its edges.
Val<float> element(Ptr<const float> matrix, Val<int> rows, Val<int> columns, Val<int> row,
                   Val<int> column) {
  Var value = 0.0f;
  when((row < rows) & (column < columns), [&] { value = matrix[row * columns + column]; });
  return value;
}

/// c = a b, where a is m by k and b is k by n.
void sgemm(Val<int> m, Val<int> n, Val<int> k, Ptr<const float> a, Ptr<const float> b,
           Ptr<float> c) {
  Ptr2D a_tile = shared_array<float>(tile, tile, {.name = "a_tile"});
  Ptr2D b_tile = shared_array<float>(tile, tile, {.name = "b_tile"});
  Val x = thread_index().x;
  Val y = thread_index().y;
  Val column = block_index().x * tile + x;
  Val row = block_index().y * tile + y;

  Var sum = 0.0f;
  for_range(0, k, tile, [&](Val<int> first) {
    comment("Each thread brings one element of each tile.");
    a_tile[y][x] = element(a, m, k, row, first + x);
    b_tile[y][x] = element(b, k, n, first + y, column);
    barrier();
    comment("The inner product, unrolled by a C++ loop.");
    for (int i = 0; i < tile; ++i) sum = fma(a_tile[y][i], b_tile[i][x], sum);
    barrier();
  });
  when((row < m) & (column < n), [&] { c[row * n + column] = sum; });
}

using Sgemm = Kernel<int, int, int, const float*, const float*, float*>;

struct Size {
  int m, n, k;
};

std::vector<float> pattern(int count, int period) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = 0.1f * static_cast<float>(i % period);
  return values;
}

/// A matrix between two margins of NaN, which show a stray read or write.
struct Guarded {
  static constexpr int margin = 1024;

  Guarded(const Stream& stream, const std::vector<float>& values)
      : whole(stream.upload(std::vector(margin + values.size() + margin, NAN))),
        matrix(whole.slice(margin, margin + values.size())) {
    stream.upload(values, matrix);
  }

  Buffer<float> whole;
  View<float> matrix;
};

/// The product, if it agrees with the host's and nothing else was written.
std::optional<std::vector<float>> multiply(const Stream& stream, const Sgemm& kernel, Size size) {
  const auto [m, n, k] = size;
  const std::vector<float> a = pattern(m * k, 7);
  const std::vector<float> b = pattern(k * n, 5);
  const Guarded c(stream, std::vector(static_cast<std::size_t>(m) * n, NAN));
  stream.launch(kernel, cover(n, m).with_block({tile, tile}), m, n, k, Guarded(stream, a).matrix,
                Guarded(stream, b).matrix, c.matrix);

  std::vector<float> product = stream.download(c.matrix);
  for (int i = 0; i < m * n; ++i) {
    double expected = 0;
    for (int j = 0; j < k; ++j) expected += double{a[i / n * k + j]} * b[j * n + i % n];
    if (!(std::abs(product[i] - expected) <= 1e-5 * expected)) return std::nullopt;
  }
  const auto is_number = [](float value) { return !std::isnan(value); };
  if (std::ranges::count_if(stream.download(c.whole), is_number) != std::ssize(product)) {
    return std::nullopt;
  }
  return product;
}

bool has_known_values(const std::vector<float>& c, std::ostream& out) {
  const double sum = std::accumulate(c.begin(), c.end(), 0.0);
  out << fmt::format("c starts {:.2f}, {:.2f}, {:.2f}, and sums to {:.2f}\n", c[0], c[1], c[2],
                     sum);
  const auto near = [](double value, double wanted) { return std::abs(value - wanted) < 1e-3; };
  return near(c[0], 1.71) && near(c[1], 1.76) && near(c[2], 1.91) && near(sum, 1960.97);
}

}  // namespace

KernelProgram<int, int, int, const float*, const float*, float*> matmul_program() {
  return trace("sgemm", sgemm, {"m", "n", "k", "a", "b", "c"},
               {.bounds = {.max_threads = Dim3{tile, tile}}});
}

bool matmul(const Device& device, const ScenarioOptions& /*options*/, std::ostream& out) {
  const KernelProgram program = matmul_program();
  preview(program.ptx(), 30, out);
  const DeviceInfo& info = device.info();
  out << fmt::format("Device: {} ({}), compute capability {}.{}\n", info.name, info.id,
                     info.compute_capability.major, info.compute_capability.minor);

  const Sgemm kernel = device.load(program);
  const Stream stream(device);
  const auto square = multiply(stream, kernel, {32, 32, 32});
  bool right = square && has_known_values(*square, out);
  out << fmt::format("32x32x32: {}\n", right ? "right" : "WRONG");
  for (const Size size : {Size{17, 17, 16}, {32, 32, 17}, {1, 1, 1}, {32, 32, 0}}) {
    const bool agrees = multiply(stream, kernel, size).has_value();
    out << fmt::format("{}x{}x{}: {}\n", size.m, size.n, size.k, agrees ? "right" : "WRONG");
    right = right && agrees;
  }
  return right;
}

}  // namespace heddle::examples
