#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "ops/fixture.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Activation {
  const char* name;
  long double (*exact)(long double);
  double roundoffs;  ///< as docs/library.md states
};

const std::array<Activation, 5> activations{{
    {"relu", [](long double x) { return x < 0 ? 0 : x; }, 0},
    {"sigmoid", [](long double x) { return 1 / (1 + std::exp(-x)); }, 6},
    {"tanh", [](long double x) { return std::tanh(x); }, 6},
    {"gelu",
     [](long double x) {
       return x < -1e4L ? 0 : x * std::erfc(-x / std::numbers::sqrt2_v<long double>) / 2;
     },
     12},
    {"silu", [](long double x) { return x < -1e4L ? 0 : x / (1 + std::exp(-x)); }, 10},
}};

/// The ends, every binade, and many from where the functions bend or underflow.
Numbers whole_range(ElementType type, std::size_t samples) {
  Numbers x{0.0, -0.0, infinity, -infinity, not_a_number};
  const int reach = type == f64 ? 1074 : 149;
  for (int exponent = -reach; exponent <= reach; ++exponent) {
    for (const double factor : {1.3, -1.7})
      x.push_back(rounded(type, std::ldexp(factor, exponent)));
  }
  for (const double span : {2.0, 15.0, 40.0, type == f64 ? 760.0 : 112.0}) {
    const Numbers more = random_numbers(type, samples, -span, span);
    x.insert(x.end(), more.begin(), more.end());
  }
  return x;
}

class Elementwise : public OnLibraryDevices {
 protected:
  void expect_activation(const Activation& activation, ElementType type) {
    const Numbers x = whole_range(type, on_check() ? 200 : is_full_suite() ? 200'000 : 5000);
    const AnyView input = upload(type, {x.size()}, x);
    Numbers expected(x.size());
    std::ranges::transform(x, expected.begin(), [&](double each) {
      return static_cast<double>(activation.exact(each));
    });
    // The reference's own argument is rounded, which erfc multiplies by up to 1500.
    const double relative =
        (activation.roundoffs + (type == f64 ? 2 : 0)) * computed_roundoff(type) +
        (size_of(type) == 2 ? roundoff(type) : 0);
    const double least = (type == f64 ? 32 : 2) * tiniest(type);
    for (const std::string& variant : variants()) {
      EXPECT_TRUE(are_within(
          call(ops::find(activation.name), {{"x", input}, {"variant", variant}}), expected,
          [&](std::size_t i) { return relative * std::abs(expected[i]) + least; }))
          << activation.name << ' ' << name_of(type) << ' ' << variant;
    }
  }

  void expect_axpy(ElementType type, const std::string& variant, std::size_t n, std::size_t start) {
    const Numbers x = random_numbers(type, n + 2);
    Numbers y = random_numbers(type, n + 2, -1, 1, 2);
    const AnyView whole = upload(type, {n + 2}, y);
    ops::find("axpy").dispatch(stream(), {{"x", upload(type, {n + 2}, x).slice(start, start + n)},
                                          {"y", whole.slice(start, start + n)},
                                          {"alpha", 2.5},
                                          {"variant", variant}});
    for (std::size_t i = start; i < start + n; ++i) y[i] = std::fma(2.5, x[i], y[i]);
    ASSERT_TRUE(are_within(
        download(whole), y,
        [&](std::size_t i) { return 1.001 * roundoff(type) * std::abs(y[i]) + tiniest(type); }))
        << name_of(type) << ' ' << variant << ' ' << n << ' ' << start;
  }

  void expect_strided_map(const Extents& shape) {
    const auto function = ops::Function::of<float, float, int, float>(
        [](Val<float> a, Val<int> b, Val<float> c) { return fma(a, cast<float>(b), c); });
    const auto [p, q, r] = std::tuple(shape[0], shape[1], shape[2]);
    const Numbers a = random_numbers(i32, p * q * r, -99, 99);
    const Numbers b = random_numbers(i32, q, -9, 9, 2);
    const Numbers c = random_numbers(i32, r, -9, 9, 3);
    Numbers expected(p * q * 2 * r, 7);
    for (std::size_t i = 0; i < p * q * r; ++i)
      expected[2 * i] = a[(i % r * q + i / r % q) * p + i / r / q] * b[i / r % q] + c[i % r];
    for (const std::string& variant : variants()) {
      const AnyView out = upload(f32, {p, q, 2 * r}, Numbers(expected.size(), 7));
      const ops::Value::Views inputs{upload(f32, {r, q, p}, a).transpose(), upload(i32, {q, 1}, b),
                                     upload(f16, {r}, c)};
      ops::find("map").dispatch(stream(), {{"function", function},
                                           {"inputs", inputs},
                                           {"out", out.slice(0, 2 * r, {.axis = 2, .step = 2})},
                                           {"variant", variant}});
      EXPECT_TRUE(are_same(download(out), expected))
          << fmt::format("{} {}", fmt::join(shape, "x"), variant);
    }
  }
};
HEDDLE_TEST_ON_LIBRARY_DEVICES(Elementwise);

TEST_P(Elementwise, ActivationsAreRightOverTheWholeRange) {
  for (const ElementType type : floating_types) {
    for (const Activation& activation : activations) expect_activation(activation, type);
  }
}

TEST_P(Elementwise, AxpyIsRightAtEverySizeAndAlignmentAndTouchesNothingElse) {
  for (const ElementType type : floating_types) {
    for (const std::string& variant : variants()) {
      for (const std::size_t n : {0, 1, 31, 32, 1009, 2048, 8231, 32'871}) {
        for (const std::size_t start : {0, 1}) expect_axpy(type, variant, n, start);
      }
    }
  }
}

TEST_P(Elementwise, MapBroadcastsAndFollowsAnyStrides) {
  for (const Extents& shape : {Extents{3, 5, 2}, Extents{2, 3, 600}, Extents{1, 40, 1}})
    expect_strided_map(shape);
}

TEST_P(Elementwise, MapAddsARowOrAColumnToEveryIntegerType) {
  constexpr std::size_t rows = 3;
  constexpr std::size_t columns = 4104;
  const Numbers x = random_numbers(i8, rows * columns, 0, 50);
  const auto check = [&]<class T>(T) {
    const View<T> matrix = upload(element_type_of<T>, {rows, columns}, x).template as<T>();
    const Buffer<T> out(device(), {rows, columns});
    ops::map(
        stream(), [](auto all, auto row, auto column) { return all + row - column; }, out, matrix,
        matrix.slice(1, 2), matrix.slice(5, 6, {.axis = 1}));
    Numbers expected(x.size());
    for (std::size_t i = 0; i < x.size(); ++i)
      expected[i] = x[i] + x[columns + i % columns] - x[i / columns * columns + 5];
    EXPECT_TRUE(are_same(download(out), expected)) << sizeof(T);
  };
  check(std::int8_t{});
  check(std::int16_t{});
  check(std::int64_t{});
}

TEST_P(Elementwise, MapMakesAndTakesMasks) {
  const Buffer x = stream().upload(std::vector{1.0f, 2.0f, 3.0f});
  const Buffer<bool> mask(device(), 3);
  ops::map(stream(), [](auto u) { return u != 2; }, mask, x);
  ops::map(stream(), [](auto keep, auto u) { return select(keep, u, 0); }, x, mask, x);
  EXPECT_TRUE(are_same(download(x), {1, 0, 3}));
}

TEST_P(Elementwise, ACapturedValueCannotGoStale) {
  const Buffer x = stream().upload(std::vector{1.0f, 2.0f});
  const Buffer<float> y(device(), 2);
  for (const float scale : {2.0f, 3.0f, 2.0f}) {
    ops::map(stream(), [&](auto u) { return u * scale; }, y, x);
    EXPECT_TRUE(are_same(download(y), {scale, 2 * scale}));
  }
}

TEST_P(Elementwise, TypedCallsWorkInPlaceAndOnScalars) {
  const auto of = [&](auto function) {
    const AnyView x = upload(f64, {}, {-0.5});
    function(stream(), x, x, CallSite::here());
    return download(x).at(0);
  };
  EXPECT_EQ(of(ops::relu), 0);
  EXPECT_NEAR(of(ops::sigmoid), 0.3775406687981454, 1e-15);
  EXPECT_NEAR(of(ops::tanh), -0.46211715726000974, 1e-15);
  EXPECT_NEAR(of(ops::gelu), -0.15426876936299344, 1e-15);
  EXPECT_NEAR(of(ops::silu), -0.1887703343990727, 1e-15);
  const AnyView y = upload(f32, {2}, {1, 2});
  ops::axpy(stream(), 2, y, y);
  EXPECT_TRUE(are_same(download(y), {3, 6}));
}

TEST_P(Elementwise, AnOutputBeyondTheCachesIsWholeAtAnyAlignment) {
  const std::size_t n = (std::size_t{1} << (on_check() ? 12 : 22)) + 37;
  std::vector<float> x(n);
  for (std::size_t i = 0; i < n; ++i) x[i] = static_cast<float>(i % 1001) - 300;
  const Buffer input = stream().upload(x);
  for (float& each : x) each = std::max(each, 0.0f);
  for (const std::size_t start : {0, 3}) {
    const View<float> out = Buffer<float>(device(), n + start).slice(start, n + start);
    ops::relu(stream(), input, out);
    EXPECT_TRUE(stream().download(out) == x);
  }
}

using ElementwiseSample = Sample<Elementwise>;
HEDDLE_TEST_ON_OPENCL(ElementwiseSample);

TEST_P(ElementwiseSample, IsRight) {
  for (const Activation& activation : activations) expect_activation(activation, next_type());
  for (const std::string& variant : variants()) expect_axpy(f32, variant, 8231, 1);
  expect_strided_map({3, 5, 2});
}

TEST_P(ElementwiseSample, TakesF64OrRefusesItAndWritesNothing) {
  const AnyView y = upload(f64, {2}, {1, 2});
  if (features().f64) {
    ops::axpy(stream(), 2, y, y);
  } else {
    HEDDLE_EXPECT_ERROR(ops::axpy(stream(), 2, y, y), unsupported, "elementwise_test.cpp",
                        "x (f64 [2]) needs f64, which opencl:");
  }
  EXPECT_TRUE(are_same(download(y), features().f64 ? Numbers{3, 6} : Numbers{1, 2}));
}

}  // namespace
}  // namespace heddle::test
