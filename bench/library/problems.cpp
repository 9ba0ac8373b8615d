#include "problems.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <random>

namespace heddle::bench {
namespace {

using Numbers = std::vector<double>;
using Complex = std::complex<double>;
using enum ElementType;

// Inputs repeat after so many elements or rows. No tile or vector lines up with a prime.
constexpr std::size_t element_period = 1'000'003, row_period = 251;

/// Uniform between -`limit` and `limit`. With a power of two, a float holds each exactly.
Numbers random_numbers(std::size_t count, double limit, unsigned seed) {
  std::mt19937 random(seed);
  Numbers numbers(count);
  for (double& number : numbers) {
    number = (static_cast<double>(random() >> 8) * 0x1p-23 - 1) * limit;
  }
  return numbers;
}

std::vector<std::size_t> random_choices(std::size_t count, std::size_t among, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::size_t> choices(count);
  for (std::size_t& choice : choices) choice = random() % among;
  return choices;
}

/// The rows of `pool` that `choices` names, one after another.
Numbers gather_rows(const Numbers& pool, std::size_t length,
                    const std::vector<std::size_t>& choices) {
  Numbers rows(choices.size() * length);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    std::copy_n(&pool[choices[i] * length], length, &rows[i * length]);
  }
  return rows;
}

/// An operation from `x` to `out`, in f32, that is bound by memory.
Problem unary_problem(const Stream& stream, const std::string& name, const Numbers& numbers,
                      const Shape& shape, const Shape& result, Answer answer) {
  const AnyView x = upload(stream, numbers, f32, shape);
  const auto out = std::make_shared<CheckedOutput>(stream, f32, result, std::move(answer));
  const auto bytes = static_cast<double>(x.size_bytes() + out->view().size_bytes());
  return {name, {{"x", x}, {"out", out->view()}}, {x}, out, {bytes}};
}

/// Decimation in time by the least prime factor. `roots` are those of the whole transform.
std::vector<Complex> transform(const Complex* samples, std::size_t step,
                               const std::vector<Complex>& roots) {
  const std::size_t length = roots.size() / step;
  if (length == 1) return {*samples};
  std::size_t radix = 2;
  while (length % radix != 0) ++radix;
  std::vector<Complex> bins(length);
  for (std::size_t r = 0; r < radix; ++r) {
    const std::vector<Complex> part = transform(samples + r * step, step * radix, roots);
    for (std::size_t k = 0; k < length; ++k) {
      bins[k] += part[k % part.size()] * roots[r * k % length * step];
    }
  }
  return bins;
}

}  // namespace

Problem gemm_problem(const Stream& stream, GemmSize size, ElementType type) {
  const std::size_t m = size.m, n = size.n, k = size.k;
  // Rows of A and columns of B are drawn from small pools, so that the whole answer is cheap.
  constexpr std::size_t pool = 127;
  Numbers left = random_numbers(pool * k, 1, 1), right = random_numbers(pool * k, 1, 2);
  if (type == bf16) {
    for (Numbers* numbers : {&left, &right}) {
      for (double& number : *numbers) number = static_cast<double>(BFloat16(number));
    }
  }
  Numbers products(pool * pool);
  for (std::size_t i = 0; i < products.size(); ++i) {
    const double* row = &left[i / pool * k];
    products[i] = std::inner_product(row, row + k, &right[i % pool * k], 0.0);
  }
  const auto rows = random_choices(m, pool, 3), columns = random_choices(n, pool, 4);
  Numbers right_matrix(k * n), result(m * n);
  for (std::size_t i = 0; i < k; ++i) {
    for (std::size_t j = 0; j < n; ++j) right_matrix[i * n + j] = right[columns[j] * k + i];
  }
  for (std::size_t i = 0; i < m; ++i) {
    for (std::size_t j = 0; j < n; ++j) result[i * n + j] = products[rows[i] * pool + columns[j]];
  }

  // Tensor cores may truncate their sums, and their errors then all lean one way.
  const double error_per_term = type == f64 ? 0x1p-50 : type == f32 ? 0x1p-21 : 0x1p-18;
  const AnyView a = upload(stream, gather_rows(left, k, rows), type, {m, k});
  const AnyView b = upload(stream, right_matrix, type, {k, n});
  const auto c = std::make_shared<CheckedOutput>(
      stream, type, Shape(m, n),
      Answer{std::move(result), error_per_term * size.k, type == bf16 ? 0x1p-7 : 0});
  const Work work = {2.0 * size.m * size.n * size.k, true};
  return {"gemm", {{"a", a}, {"b", b}, {"c", c->view()}}, {a, b}, c, work};
}

Problem axpy_problem(const Stream& stream, std::size_t count, int calls) {
  const std::size_t period = std::min(count, element_period);
  const Numbers first = random_numbers(period, 1, 1), second = random_numbers(period, 1, 2);
  Numbers result(period);
  for (std::size_t i = 0; i < period; ++i) result[i] = first[i] * axpy_alpha * calls + second[i];
  const AnyView x = upload(stream, first, f32, count);
  const auto y = std::make_shared<CheckedOutput>(
      stream, f32, count, Answer{std::move(result), 5e-7 * calls * calls}, second);
  const Work work = {3.0 * static_cast<double>(x.size_bytes())};
  return {"axpy", {{"x", x}, {"y", y->view()}, {"alpha", axpy_alpha}}, {x}, y, work};
}

Problem reduction_problem(const Stream& stream, const std::string& name, std::size_t count) {
  Numbers numbers = random_numbers(count, 1, 1);
  double result = 0;
  if (name == "sum") {
    // Ones and zeros whose sum is exact in any order, so that a single lost term shows.
    const double share = std::min(0.5, 0x1p23 / static_cast<double>(count));
    for (double& number : numbers) number = std::abs(number) < share ? 1 : 0;
    result = std::reduce(numbers.begin(), numbers.end());
  } else {
    for (double& number : numbers) number = std::abs(number);
    result = numbers[count - count / 7 - 1] = 2;
  }
  return unary_problem(stream, name, numbers, count, {}, {{result}});
}

Problem activation_problem(const Stream& stream, const std::string& name, std::size_t count) {
  const std::map<std::string, double (*)(double)> functions = {
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"gelu", [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
  };
  const Numbers numbers = random_numbers(std::min(count, element_period), 4, 1);
  Numbers result(numbers.size());
  std::ranges::transform(numbers, result.begin(), functions.at(name));
  return unary_problem(stream, name, numbers, count, count, {std::move(result), 1e-7, 4e-6});
}

Problem softmax_problem(const Stream& stream, std::size_t rows, std::size_t columns) {
  const std::size_t period = std::min(rows, row_period);
  const Numbers numbers = random_numbers(period * columns, 4, 1);
  Numbers result = numbers;
  for (std::size_t i = 0; i < period; ++i) {
    const std::span row(&result[i * columns], columns);
    for (double& number : row) number = std::exp(number);
    const double sum = std::reduce(row.begin(), row.end());
    for (double& number : row) number /= sum;
  }
  return unary_problem(stream, "softmax", numbers, {rows, columns}, {rows, columns},
                       {std::move(result), 0, 1e-5});
}

Problem pooling_problem(const Stream& stream, const std::string& name, std::size_t planes,
                        Window window) {
  constexpr int side = 256;
  const auto [kernel, stride, padding] = window;
  const std::size_t pooled = (side + 2 * padding - kernel) / stride + 1;
  const bool is_max = name == "max_pool2d";
  const Numbers numbers = random_numbers(planes * side * side, 1, 1);
  Numbers result(planes * pooled * pooled);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double* plane = &numbers[i / (pooled * pooled) * side * side];
    const int top = static_cast<int>(i / pooled % pooled) * stride - padding;
    const int left = static_cast<int>(i % pooled) * stride - padding;
    double sum = 0, most = -std::numeric_limits<double>::infinity();
    for (int y = std::max(top, 0); y < std::min(top + kernel, side); ++y) {
      for (int x = std::max(left, 0); x < std::min(left + kernel, side); ++x) {
        sum += plane[y * side + x];
        most = std::max(most, plane[y * side + x]);
      }
    }
    result[i] = is_max ? most : sum / (kernel * kernel);
  }
  Problem problem =
      unary_problem(stream, name, numbers, {1, planes, side, side}, {1, planes, pooled, pooled},
                    {std::move(result), is_max ? 0 : 1e-6});
  problem.arguments.insert(problem.arguments.end(),
                           {{"kernel", kernel}, {"stride", stride}, {"padding", padding}});
  return problem;
}

Problem fft_problem(const Stream& stream, std::size_t batch, std::size_t length) {
  const auto points = static_cast<double>(length);
  std::vector<Complex> roots(length), samples(length);
  for (std::size_t i = 0; i < length; ++i) {
    roots[i] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i) / points);
  }
  const std::size_t pool = std::min<std::size_t>(batch, 31);
  const Numbers signals = random_numbers(pool * length * 2, 1, 1);
  Numbers spectra;
  spectra.reserve(signals.size());
  for (std::size_t row = 0; row < pool; ++row) {
    const double* signal = &signals[row * length * 2];
    for (std::size_t i = 0; i < length; ++i) samples[i] = {signal[2 * i], signal[2 * i + 1]};
    for (const Complex& bin : transform(samples.data(), 1, roots)) {
      spectra.insert(spectra.end(), {bin.real(), bin.imag()});
    }
  }
  const Shape shape = {batch, length, 2};
  Problem problem = unary_problem(stream, "fft", signals, shape, shape,
                                  {std::move(spectra), 4e-6 * std::sqrt(points)});
  // The customary count, whatever the algorithm.
  problem.work = {5 * points * std::log2(points) * static_cast<double>(batch), true};
  return problem;
}

Problem copy_problem(const Stream& stream, const Problem& problem) {
  const AnyView& x = problem.inputs.front();
  const auto out = std::make_shared<CheckedOutput>(stream, x);
  return {"", {}, {x}, out, {2.0 * static_cast<double>(x.size_bytes())}};
}

}  // namespace heddle::bench
