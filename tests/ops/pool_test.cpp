#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "ops/fixture.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Side {
  int size, window, stride, padding;
  [[nodiscard]] int outputs() const { return (size + 2 * padding - window) / stride + 1; }
};

class Pool : public OnLibraryDevices {
 protected:
  void expect_right(ElementType type, int planes, Side down, Side across,
                    const ops::Bindings& fixed = {}) {
    const Extents shape{1, static_cast<std::size_t>(planes), static_cast<std::size_t>(down.size),
                        static_cast<std::size_t>(across.size)};
    Numbers x = random_numbers(type, count_of(shape), -2, -1);  // so that padding would win
    if (planes > 1) x[x.size() / 3] = not_a_number;
    Numbers greatest;
    Numbers mean;
    const int area = down.window * across.window;
    for (int out = 0; out < planes * down.outputs() * across.outputs(); ++out) {
      double most = -9;
      long double sum = 0;
      for (int tap = 0; tap < area; ++tap) {
        const int row = out / across.outputs() % down.outputs() * down.stride - down.padding +
                        tap / across.window;
        const int column =
            out % across.outputs() * across.stride - across.padding + tap % across.window;
        if (row < 0 || row >= down.size || column < 0 || column >= across.size) continue;
        const double element =
            x[(out / across.outputs() / down.outputs() * down.size + row) * across.size + column];
        most = std::max(most, element);
        sum += element;
      }
      greatest.push_back(std::isnan(sum) ? not_a_number : most);
      mean.push_back(static_cast<double>(sum / area));
    }
    for (const std::string& variant : variants()) {
      SCOPED_TRACE(fmt::format("{} {}x{} by {}x{} {}", name_of(type), down.size, across.size,
                               down.window, across.window, variant));
      const ops::Bindings arguments{{"x", upload(type, shape, x)},
                                    {"kernel", {down.window, across.window}},
                                    {"stride", {down.stride, across.stride}},
                                    {"padding", {down.padding, across.padding}},
                                    {"variant", variant}};
      EXPECT_TRUE(are_same(call(ops::find("max_pool2d").specialize(fixed), arguments), greatest));
      EXPECT_TRUE(are_within(
          call(ops::find("avg_pool2d").specialize(fixed), arguments), mean, [&](std::size_t i) {
            return (area * computed_roundoff(type) + roundoff(type)) * std::abs(mean[i]);
          }));
    }
  }
};
HEDDLE_TEST_ON_LIBRARY_DEVICES(Pool);

TEST_P(Pool, FollowsPyTorchForAnyWindowStrideAndPadding) {
  expect_right(f32, 1, {1, 1, 1, 0}, {1, 1, 1, 0});
  expect_right(f32, 0, {4, 2, 2, 0}, {4, 2, 2, 0});
  expect_right(f32, 3, {19, 2, 2, 0}, {131, 2, 2, 0});
  expect_right(f32, 2, {23, 3, 2, 1}, {67, 3, 2, 1});
  expect_right(f32, 2, {1, 2, 1, 1}, {1, 5, 1, 2});
  expect_right(f32, 2, {11, 1, 3, 0}, {200, 4, 5, 2});
  expect_right(f32, 3, {7, 7, 7, 0}, {7, 7, 7, 0});
  expect_right(f32, 2, {13, 6, 2, 3}, {41, 9, 1, 2});
  expect_right(f32, 1, {3, 3, 2, 1}, {8201, 3, 2, 1});
  expect_right(f32, 1, {2, 1, 1, 0}, {4290, 100, 1, 50});
  expect_right(f32, 1, {1, 1, 1, 0}, {5000, 4097, 200, 0});
  for (const ElementType type : {f64, f16, bf16})
    expect_right(type, 2, {9, 3, 2, 1}, {70, 2, 2, 0});
  if (!on_check()) expect_right(f32, 65'537, {2, 2, 2, 0}, {3, 2, 2, 0});
}

TEST_P(Pool, SpecialisedKernelsAreRight) {
  expect_right(f32, 2, {16, 3, 2, 1}, {64, 3, 2, 1}, {{"batch", 2}, {"height", 16}, {"width", 64}});
}

TEST_P(Pool, TakesStridedViewsAndRefusesWhatPyTorchDoes) {
  const AnyView x = upload(f32, {4, 2}, {1, 2, 3, 4, 5, 6, 7, 8}).transpose();
  const AnyView out = allocate({f32, {1, 2}});
  ops::max_pool2d(stream(), x, out, {.kernel = 2});
  EXPECT_TRUE(are_same(download(out), {4, 8}));
  ops::avg_pool2d(stream(), x, out, {.kernel = {2, 3}, .stride = 1});
  EXPECT_TRUE(are_same(download(out), {3.5, 5.5}));
  HEDDLE_EXPECT_ERROR(ops::max_pool2d(stream(), x, out, {.kernel = 3}), invalid_argument,
                      "x (f32 [2, 4]) is too small");
  HEDDLE_EXPECT_ERROR(ops::max_pool2d(stream(), x, out, {.kernel = 2, .padding = 2}),
                      invalid_argument, "half");
  HEDDLE_EXPECT_ERROR(ops::max_pool2d(stream(), x, out, {.kernel = 2, .stride = 0}),
                      invalid_argument, "'stride' cannot be [0, 0]");
  HEDDLE_EXPECT_ERROR(ops::avg_pool2d(stream(), x, out, {.kernel = 1}), invalid_argument,
                      "is f32 [2, 4]");
}

using PoolSample = Sample<Pool>;
HEDDLE_TEST_ON_OPENCL(PoolSample);

TEST_P(PoolSample, IsRight) { expect_right(f32, 2, {23, 3, 2, 1}, {67, 3, 2, 1}); }

}  // namespace
}  // namespace heddle::test
