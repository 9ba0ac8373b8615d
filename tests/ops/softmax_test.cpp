#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/lines.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
using std::size_t;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class Softmax : public OnLibraryDevices {
 protected:
  void expect_right(ElementType type, const Extents& shape, const Numbers& x,
                    const ops::Bindings& fixed = {}) {
    const Numbers most =
        for_each_line(x, shape, [](const Numbers& line) { return std::ranges::max(line); });
    std::vector<long double> sums(most.size());
    const auto line = [&](size_t i) { return i / shape[2] / shape[1] * shape[2] + i % shape[2]; };
    const auto shifted = [&](size_t i) { return static_cast<long double>(x[i]) - most[line(i)]; };
    for (size_t i = 0; i < x.size(); ++i) sums[line(i)] += std::exp(shifted(i));
    Numbers plain(x.size());
    Numbers logarithm(x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      plain[i] = static_cast<double>(std::exp(shifted(i)) / sums[line(i)]);
      logarithm[i] = static_cast<double>(shifted(i) - std::log(sums[line(i)]));
    }
    const double u = computed_roundoff(type);
    for (const std::string& variant : variants()) {
      SCOPED_TRACE(fmt::format("{} {} {}", name_of(type), fmt::join(shape, "x"), variant));
      const ops::Bindings arguments{
          {"x", upload(type, shape, x)}, {"axis", 1}, {"variant", variant}};
      EXPECT_TRUE(
          are_within(call(ops::find("softmax").specialize(fixed), arguments), plain, [&](size_t i) {
            if (x[i] == -infinity) return 0.0;
            return ((32 - static_cast<double>(shifted(i))) * u + roundoff(type)) * plain[i] +
                   2 * tiniest(type);
          }));
      EXPECT_TRUE(
          are_within(call(ops::find("log_softmax").specialize(fixed), arguments), logarithm,
                     [&](size_t i) { return 32 * u - (3 * u + roundoff(type)) * logarithm[i]; }));
    }
  }

  /// Every seventh is masked, but never the first of a line.
  static Numbers logits(ElementType type, const Extents& shape, double low, double high) {
    Numbers x = random_numbers(type, count_of(shape), low, high);
    for (size_t i = 0; i < x.size(); ++i) {
      if (i / shape[2] % shape[1] % 7 == 1) x[i] = -infinity;
    }
    return x;
  }
};
HEDDLE_TEST_ON_LIBRARY_DEVICES(Softmax);

TEST_P(Softmax, KeepsItsBoundOnAnyAxisAndGivesExactlyZeroForMaskedEntries) {
  for (const Extents& shape : line_shapes) expect_right(f32, shape, logits(f32, shape, -9, 9));
  for (const Extents& shape : {Extents{2, 8192, 1}, Extents{1, 32768, 1}, Extents{1, 32771, 1}})
    expect_right(f32, shape, logits(f32, shape, -2, 2));
  for (const ElementType type : {f64, f16, bf16}) {
    for (const Extents& shape : {Extents{3, 520, 1}, Extents{2, 5, 3}})
      expect_right(type, shape, logits(type, shape, -4, 4));
  }
}

TEST_P(Softmax, SurvivesHugeEntries) {
  for (const Extents& shape : {Extents{2, 50, 1}, Extents{1, 50, 2}}) {
    expect_right(f32, shape, logits(f32, shape, 1e5, 1e5 + 120));
    expect_right(f32, shape, logits(f32, shape, -3e38, -1e38));
  }
}

TEST_P(Softmax, SpecialisedKernelsAreRight) {
  for (const Extents& shape : {Extents{8, 64, 1}, Extents{3, 1300, 1}})
    expect_right(f32, shape, logits(f32, shape, -9, 9), {{"batch", shape[0]}, {"n", shape[1]}});
}

TEST_P(Softmax, ANanSpoilsItsOwnLineAlone) {
  const Numbers x{1, not_a_number, -infinity, -infinity, infinity, 0, 3, 3};
  const Numbers expected{not_a_number, not_a_number, not_a_number, not_a_number,
                         not_a_number, not_a_number, 0.5,          0.5};
  for (const std::string& variant : variants())
    EXPECT_TRUE(
        are_same(call(ops::find("softmax"), {{"x", upload(f32, {4, 2}, x)}, {"variant", variant}}),
                 expected));
}

TEST_P(Softmax, WorksInPlaceOnStridedAndEmptyViews) {
  const AnyView x = upload(f32, {2, 3}, {4, 9, 1, 4, 9, -infinity});
  const AnyView outer = x.slice(0, 3, {.axis = 1, .step = 2});
  ops::softmax(stream(), outer, outer, {.axis = 0});
  EXPECT_TRUE(are_same(download(x), {0.5, 9, 1, 0.5, 9, 0}));
  const AnyView one = upload(f32, {2, 1}, {5, -5});
  ops::log_softmax(stream(), one, one);
  EXPECT_TRUE(are_same(download(one), {0, 0}));
  EXPECT_TRUE(are_same(call(ops::find("softmax"), {{"x", allocate({f32, {3, 0}})}}), {}));
  HEDDLE_EXPECT_ERROR(ops::softmax(stream(), x, x, {.axis = -3}), invalid_argument, "no axis -3");
}

TEST_P(Softmax, IsRightForManyShortRows) {
  for (const Extents& shape : {Extents{33, 1, 1}, Extents{70, 10, 1}, Extents{64, 31, 1}})
    expect_right(f32, shape, logits(f32, shape, -9, 9));
  const Extents shape{37, 6, 1};
  for (const ElementType type : {f64, f16}) expect_right(type, shape, logits(type, shape, -4, 4));

  Numbers x(80, 1e30);
  Numbers expected(80, 0.5);
  x[7] = expected[6] = expected[7] = not_a_number;
  const AnyView in_place = upload(f32, {40, 2}, x);
  ops::softmax(stream(), in_place, in_place);
  EXPECT_TRUE(are_same(download(in_place), expected));
}

TEST_P(Softmax, TakesMoreRowsThanAGridIsHigh) {
  const Extents shape{on_check() ? 539u : 65'539u, 3, 1};
  expect_right(f32, shape, logits(f32, shape, -9, 9));
}

using SoftmaxSample = Sample<Softmax>;
HEDDLE_TEST_ON_OPENCL(SoftmaxSample);

TEST_P(SoftmaxSample, IsRight) {
  expect_right(f32, {9, 1021, 1}, logits(f32, {9, 1021, 1}, -9, 9));
  expect_right(f16, {2, 5, 3}, logits(f16, {2, 5, 3}, -4, 4));
}

}  // namespace
}  // namespace heddle::test
