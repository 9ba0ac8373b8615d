#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/lines.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
using std::size_t;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

long double long_sum(const Numbers& x) { return std::accumulate(x.begin(), x.end(), 0.0L); }
double sum(const Numbers& x) { return static_cast<double>(long_sum(x)); }
double mean(const Numbers& x) { return static_cast<double>(long_sum(x) / x.size()); }

double magnitude(const Numbers& x) {
  return std::accumulate(x.begin(), x.end(), 0.0,
                         [](double total, double each) { return total + std::abs(each); });
}

double deviation(const Numbers& x, double ddof = 0) {
  const long double centre = long_sum(x) / x.size();
  long double squares = 0;
  for (const double each : x) squares += (each - centre) * (each - centre);
  return static_cast<double>(std::sqrt(squares / (static_cast<double>(x.size()) - ddof)));
}

size_t place_of(const Numbers& x, bool greatest) {
  const auto nan = std::ranges::find_if(x, [](double each) { return std::isnan(each); });
  if (nan != x.end()) return nan - x.begin();
  return (greatest ? std::ranges::max_element(x) : std::ranges::min_element(x)) - x.begin();
}

class Reduce : public OnLibraryDevices {
 protected:
  Numbers along(std::string_view name, const AnyView& x, const std::string& variant) {
    return call(ops::find(name), {{"x", x}, {"axis", 1}, {"variant", variant}});
  }

  void expect_sums(ElementType type, const Extents& shape, const std::string& variant) {
    SCOPED_TRACE(fmt::format("{} {} {}", name_of(type), fmt::join(shape, "x"), variant));
    const Numbers x = random_numbers(type, count_of(shape), -1, 2);
    const AnyView input = upload(type, shape, x);
    const Numbers scale = for_each_line(x, shape, magnitude);
    const auto expect = [&](std::string_view name, const Numbers& expected, const auto& own) {
      EXPECT_TRUE(are_within(along(name, input, variant), expected, [&](size_t i) {
        return own(i) * computed_roundoff(type) + roundoff(type) * std::abs(expected[i]) +
               tiniest(type);
      })) << name;
    };
    expect("sum", for_each_line(x, shape, sum), [&](size_t i) { return 5 * scale[i]; });
    expect("mean", for_each_line(x, shape, mean),
           [&](size_t i) { return 7 * scale[i] / static_cast<double>(shape[1]); });
    const Numbers spread =
        for_each_line(x, shape, [](const Numbers& line) { return deviation(line); });
    expect("std", spread, [&](size_t i) { return 8 * spread[i]; });
  }

  /// With few distinct values, so that there are ties.
  void expect_extremes(ElementType type, const Extents& shape, const std::string& variant) {
    SCOPED_TRACE(fmt::format("{} {} {}", name_of(type), fmt::join(shape, "x"), variant));
    const bool is_unsigned = type >= u8 && type <= u64;
    Numbers x =
        random_numbers(i32, count_of(shape), is_unsigned ? 0 : -127, is_unsigned ? 255 : 127);
    if (roundoff(type) != 0 && shape[0] * shape[2] > 1)
      x[x.size() - 1] = x[x.size() - 1 - shape[1] / 2 * shape[2]] = not_a_number;
    const AnyView input = upload(type, shape, x);
    for (const bool greatest : {false, true}) {
      EXPECT_TRUE(are_same(along(greatest ? "max" : "min", input, variant),
                           for_each_line(x, shape, [&](const Numbers& line) {
                             return line[place_of(line, greatest)];
                           })));
      EXPECT_TRUE(are_same(along(greatest ? "argmax" : "argmin", input, variant),
                           for_each_line(x, shape, [&](const Numbers& line) {
                             return static_cast<double>(place_of(line, greatest));
                           })));
    }
    if (roundoff(type) == 0) {
      EXPECT_TRUE(are_same(along("sum", input, variant), for_each_line(x, shape, sum)));
    }
  }

  static std::vector<Extents> shapes_for(ElementType type) {
    if (type == f32 && on_opencl()) return {{70, 3, 1}, {1, 16411, 1}, {2, 131, 37}};
    if (type == f32 || (is_full_suite() && on_check())) return line_shapes;
    return {{2, on_check() ? 4240u : 600u, 1}};
  }
};
HEDDLE_TEST_ON_LIBRARY_DEVICES(Reduce);

TEST_P(Reduce, SumMeanAndStdKeepTheirBounds) {
  for (const ElementType type : floating_types) {
    for (const Extents& shape : shapes_for(type)) {
      for (const std::string& variant : variants()) expect_sums(type, shape, variant);
    }
  }
}

TEST_P(Reduce, ExtremesAreTheFirstNanOrElseTheFirstBest) {
  const bool has_time = on_check() || is_thorough();
  for (const ElementType type :
       has_time ? std::vector{f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64}
                : std::vector{f32, i8, u64}) {
    for (const Extents& shape : shapes_for(type)) {
      for (const std::string& variant : variants()) expect_extremes(type, shape, variant);
    }
  }
}

TEST_P(Reduce, InfinitiesAreNumbersLikeAnyOther) {
  const AnyView x = upload(f32, {3, 2}, {infinity, 1, -infinity, -infinity, infinity, -infinity});
  for (const std::string& variant : variants()) {
    EXPECT_TRUE(are_same(along("sum", x, variant), {infinity, -infinity, not_a_number}));
    EXPECT_TRUE(are_same(along("max", x, variant), {infinity, -infinity, infinity}));
    EXPECT_TRUE(are_same(along("argmax", x, variant), {0, 0, 0}));
    EXPECT_TRUE(are_same(along("std", x, variant), Numbers(3, not_a_number)));
  }
}

TEST_P(Reduce, ALongSumAndTheStdOfALargeMeanKeepTheirAccuracy) {
  const size_t n = on_check() ? 1 << 16 : 1 << 24;
  const Buffer<float> x(device(), n);
  const Buffer<float> out(device(), 1);
  stream().fill(x, 0.1f);
  ops::sum(stream(), x, out);
  EXPECT_EQ(stream().download(out)[0], 0.1f * static_cast<float>(n));

  const Numbers far = random_numbers(f32, 100'003, 1e6, 1e6 + 1);
  ops::stddev(stream(), upload(f32, {far.size()}, far), out, {.ddof = 1});
  EXPECT_NEAR(stream().download(out)[0] / deviation(far, 1), 1, 9 * roundoff(f32));
}

TEST_P(Reduce, TheStdOfNearlyEqualNumbersKeepsItsAccuracy) {
  const size_t longest = on_check() ? 20'011 : (1 << 24) + 3;
  for (const auto& [type, n] : {std::pair(f32, longest), {f32, 10'007}, {f64, 10'007}}) {
    for (const double base : random_numbers(type, n == longest ? 2 : 8, 0x1p22, 0x1p23)) {
      const double step = 0x1p23 * roundoff(type);
      Numbers x(n, base);
      x[5] += step;
      const auto count = static_cast<double>(n);
      const Numbers found = call(ops::find("std"), {{"x", upload(type, {n}, x)}});
      EXPECT_NEAR(found[0] / (step * std::sqrt(count - 1) / count), 1, 16 * roundoff(type)) << base;
    }
  }
}

TEST_P(Reduce, GivesTheSameBitsEveryTime) {
  const AnyView x = upload(f32, {200'003}, random_numbers(f32, 200'003, -1e6, 1e6));
  const Numbers first = call(ops::find("sum"), {{"x", x}});
  for (int run = 0; run < 3; ++run)
    EXPECT_TRUE(are_same(call(ops::find("sum"), {{"x", x}}), first));
}

TEST_P(Reduce, FollowsNumPyOnEmptyArrays) {
  const AnyView x = allocate({f32, {2, 0}});
  EXPECT_TRUE(are_same(call(ops::find("sum"), {{"x", x}}), {0}));
  EXPECT_TRUE(are_same(call(ops::find("sum"), {{"x", x}, {"axis", -1}}), {0, 0}));
  EXPECT_TRUE(are_same(call(ops::find("mean"), {{"x", x}}), {not_a_number}));
  EXPECT_TRUE(are_same(call(ops::find("std"), {{"x", x}}), {not_a_number}));
  EXPECT_TRUE(are_same(call(ops::find("max"), {{"x", x}, {"axis", 0}}), {}));
  HEDDLE_EXPECT_ERROR(call(ops::find("argmin"), {{"x", x}}), invalid_argument,
                      "x (f32 [2, 0]) has no elements");
}

TEST_P(Reduce, TakesStridedViewsAndEachAllowedOutput) {
  const AnyView x = upload(f16, {2, 3}, {60000, 2, 3, 60000, 7, 6}).transpose();
  const AnyView out = upload(f32, {3, 2}, Numbers(6, -1));
  ops::sum(stream(), x, out.slice(1, 2, {.axis = 1}), {.axis = 1});
  EXPECT_TRUE(are_same(download(out), {-1, 120000, -1, 9, -1, 9}));
  const AnyView place = allocate({i64, {}});
  ops::argmin(stream(), x, place);
  EXPECT_TRUE(are_same(download(place), {2}));
  const AnyView byte = allocate({u8, {1}});
  ops::sum(stream(), upload(u8, {2}, {200, 100}), byte);
  EXPECT_TRUE(are_same(download(byte), {44}));
  HEDDLE_EXPECT_ERROR(ops::mean(stream(), x, out, {.axis = 0}), invalid_argument, "f32 [2]",
                      "out (f32 [3, 2])");
  HEDDLE_EXPECT_ERROR(ops::min(stream(), x, out, {.axis = 2}), invalid_argument, "no axis 2");
  HEDDLE_EXPECT_ERROR(ops::argmax(stream(), x, byte), invalid_argument, "is i64");
}

TEST_P(Reduce, TakesTheUsersOperator) {
  const Numbers x = random_numbers(u16, 40'001, 0, 65535);
  const Buffer<std::uint16_t> out(device(), 1);
  ops::reduce(
      stream(), [](auto a, auto b) { return a ^ b; }, 0,
      upload(u16, {x.size()}, x).as<std::uint16_t>(), out);
  EXPECT_EQ(stream().download(out)[0], std::accumulate(x.begin(), x.end(), 0, [](int a, double b) {
              return a ^ static_cast<int>(b);
            }));
  const AnyView products = allocate({f16, {2}});
  ops::reduce(stream(), [](auto a, auto b) { return a * b; }, 1,
              upload(f16, {3, 2}, {1, 2, 3, 4, 5, 6}).as<Half>(), products, {.axis = 0});
  EXPECT_TRUE(are_same(download(products), {15, 48}));
}

TEST_P(Reduce, SpecialisedKernelsAreRight) {
  for (const Extents& shape : {Extents{8, 4096, 1}, Extents{1, 16384, 1}, Extents{3, 33, 1},
                               Extents{2, 128, 32}, Extents{1, 96, 3}}) {
    const Numbers x = random_numbers(i32, count_of(shape), -99, 99);
    const ops::Operation total = ops::find("sum").specialize(
        {{"batch", shape[0]}, {"n", shape[1]}, {"inner", shape[2]}, {"axis", 1}});
    for (const std::string& variant : variants())
      EXPECT_TRUE(are_same(call(total, {{"x", upload(f32, shape, x)}, {"variant", variant}}),
                           for_each_line(x, shape, sum)));
  }
}

TEST_P(Reduce, TakesMoreRowsThanAGridIsHigh) {
  const Extents shape{65'539, on_check() ? 2u : 33u, 1};
  const Numbers x = random_numbers(i32, count_of(shape), -99, 99);
  EXPECT_TRUE(are_same(along("sum", upload(f32, shape, x), variants().front()),
                       for_each_line(x, shape, sum)));
}

TEST_P(Reduce, MapsAndReducesMoreThanTwoToThe31ElementsInTheFullSuite) {
  const std::int64_t n = (std::int64_t{1} << (is_thorough() && !on_check() ? 31 : 16)) + 1001;
  const Buffer<std::uint8_t> x(device(), n);
  stream().fill(x, 1);
  stream().fill(x.slice(n - 2, n - 1), 5);
  ops::map(stream(), [](auto each) { return each * 3; }, x, x);
  EXPECT_TRUE(are_same(call(ops::find("sum"), {{"x", x}}), {3.0 * static_cast<double>(n + 4)}));
  EXPECT_TRUE(are_same(call(ops::find("argmax"), {{"x", x}}), {static_cast<double>(n - 2)}));
}

using ReduceSample = Sample<Reduce>;
HEDDLE_TEST_ON_OPENCL(ReduceSample);

TEST_P(ReduceSample, IsRight) {
  expect_sums(f32, {9, 4099, 1}, "gpu");  // in two passes
  expect_sums(f64_if_any(), {2, 67, 37}, "cpu");
  expect_extremes(bf16, {9, 1021, 1}, "gpu");
  expect_extremes(i8, {70, 3, 1}, "cpu");
  const auto product = ops::Function::of<float, float, float>([](auto a, auto b) { return a * b; });
  const auto one = ops::Function::of<float>([] { return Val(1.0f); });
  for (const std::string& variant : variants()) {
    EXPECT_TRUE(are_same(call(ops::find("reduce"), {{"x", upload(f16, {3, 2}, {1, 2, 3, 4, 5, 6})},
                                                    {"combine", product},
                                                    {"identity", one},
                                                    {"axis", 0},
                                                    {"variant", variant}}),
                         {15, 48}));
  }
}

}  // namespace
}  // namespace heddle::test
