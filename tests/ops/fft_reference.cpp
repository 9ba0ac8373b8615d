#include "ops/fft_reference.hpp"

#include <cmath>
#include <numbers>

namespace heddle::test {
namespace {

using std::int64_t;

struct Point {
  long double re = 0, im = 0;
};

/// The defining sum, split by the smallest factor of `n`. `roots` has its `n`th roots `step` apart.
void sum_into(Point* out, const Point* in, int64_t n, int64_t step, const Point* roots) {
  if (n == 1) {
    *out = *in;
    return;
  }
  int64_t factor = 2;
  while (n % factor != 0) ++factor;
  const int64_t rest = n / factor;
  std::vector<Point> room(n);
  Point* const parts = room.data();
  for (int64_t j = 0; j < factor; ++j)
    sum_into(parts + j * rest, in + j * step, rest, step * factor, roots);
  for (int64_t k = 0; k < n; ++k) {
    Point sum;
    for (int64_t j = 0; j < factor; ++j) {
      const Point& a = parts[j * rest + k % rest];
      const Point& w = roots[j * k % n * step];
      sum.re += a.re * w.re - a.im * w.im;
      sum.im += a.re * w.im + a.im * w.re;
    }
    out[k] = sum;
  }
}

struct Grid {
  std::vector<int64_t> shape;
  std::vector<Point> points;

  void transform(std::size_t axis, bool is_inverse) {
    const int64_t n = shape[axis];
    int64_t inner = 1;
    for (std::size_t later = axis + 1; later < shape.size(); ++later) inner *= shape[later];
    std::vector<Point> roots(n), in(n), out(n);
    for (int64_t j = 0; j < n; ++j) {
      const long double angle = (is_inverse ? 2 : -2) * std::numbers::pi_v<long double> * j / n;
      roots[j] = {std::cos(angle), std::sin(angle)};
    }
    const long double divisor = is_inverse ? n : 1;
    for (int64_t line = 0; line < std::ssize(points) / n; ++line) {
      Point* const first = &points[line / inner * n * inner + line % inner];
      for (int64_t j = 0; j < n; ++j) in[j] = first[j * inner];
      sum_into(out.data(), in.data(), n, 1, roots.data());
      for (int64_t j = 0; j < n; ++j) first[j * inner] = {out[j].re / divisor, out[j].im / divisor};
    }
  }

  /// Cuts each row to `n`, or makes it the spectrum of a real signal of that length.
  void resize_rows(int64_t n, bool mirrors) {
    const int64_t old = shape.back();
    std::vector<Point> resized(points.size() / old * n);
    for (int64_t i = 0; i < std::ssize(resized); ++i) {
      const bool is_mirrored = mirrors && 2 * (i % n) > n;
      const int64_t j = is_mirrored ? n - i % n : i % n;
      if (j < old) resized[i] = points[i / n * old + j];
      if (is_mirrored) resized[i].im = -resized[i].im;
    }
    points = std::move(resized);
    shape.back() = n;
  }
};

}  // namespace

Samples reference_fft(std::string_view name, int rank, int64_t n, Samples x) {
  const bool takes_real = name.starts_with("rfft");
  const bool gives_real = name.starts_with("irfft");
  Grid grid{std::move(x.shape), std::vector<Point>(x.values.size() / (takes_real ? 1 : 2))};
  if (!takes_real) grid.shape.pop_back();
  for (std::size_t i = 0; i < grid.points.size(); ++i)
    grid.points[i] = takes_real ? Point{x.values[i]} : Point{x.values[2 * i], x.values[2 * i + 1]};

  for (std::size_t axis = grid.shape.size() - rank; axis < grid.shape.size(); ++axis) {
    if (gives_real && axis + 1 == grid.shape.size()) grid.resize_rows(n, true);
    grid.transform(axis, name.starts_with('i'));
  }
  if (takes_real) grid.resize_rows(n / 2 + 1, false);

  Samples y{grid.shape, {}};
  if (!gives_real) y.shape.push_back(2);
  y.values.reserve(2 * grid.points.size());
  for (const Point& point : grid.points) {
    y.values.push_back(point.re);
    if (!gives_real) y.values.push_back(point.im);
  }
  return y;
}

}  // namespace heddle::test
