#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "heddle/ops/tune.hpp"
#include "ops/fixture.hpp"
#include "support/files.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
using std::size_t;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Case {
  size_t m = 1, n = 1, k = 1;
  size_t batch = 0;  ///< 0 for plain matrices
  bool shares_b = false;
  bool trans_a = false, trans_b = false, trans_c = false;
  size_t margin =
      0;  ///< columns before each matrix, which make a leading dimension and misalign it
  double alpha = 1, beta = 0;
  ElementType type = f32;
  bool is_specialised = false;
  ops::Bindings more;
};

class GemmTest : public OnLibraryDevices {
 protected:
  /// `numbers` are [batch][rows][columns]. The margin holds NaNs.
  AnyView place(const Case& test, const Numbers& numbers, size_t batch, size_t rows, size_t columns,
                bool is_transposed) {
    const size_t stored_rows = is_transposed ? columns : rows;
    const size_t width = (is_transposed ? rows : columns) + test.margin;
    Extents shape{stored_rows, width};
    if (batch != 0) shape.insert(shape.begin(), batch);
    Numbers stored(count_of(shape), not_a_number);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const size_t row = i / columns % rows;
      const size_t column = i % columns;
      stored[(i / columns / rows * stored_rows + (is_transposed ? column : row)) * width +
             test.margin + (is_transposed ? row : column)] = numbers[i];
    }
    return upload(test.type, shape, stored).slice(test.margin, width, {.axis = shape.size() - 1});
  }

  void expect_right(const Case& test, const std::string& variant) {
    const auto [m, n, k] = std::tuple(test.m, test.n, test.k);
    const size_t count = std::max<size_t>(test.batch, 1);
    const Numbers a = random_numbers(test.type, count * m * k);
    const Numbers b = random_numbers(test.type, (test.shares_b ? 1 : count) * k * n, -1, 1, 2);
    const Numbers c = test.beta == 0 ? Numbers(count * m * n, not_a_number)
                                     : random_numbers(test.type, count * m * n, -1, 1, 3);
    Numbers expected(c.size());
    Numbers scale(c.size());
    for (size_t i = 0; i < c.size(); ++i) {
      long double sum = test.beta == 0 ? 0 : test.beta * c[i];
      scale[i] = static_cast<double>(std::abs(sum));
      for (size_t step = 0; step < k; ++step) {
        const long double term = static_cast<long double>(test.alpha) * a[i / n * k + step] *
                                 b[((test.shares_b ? 0 : i / n / m) * k + step) * n + i % n];
        sum += term;
        scale[i] += static_cast<double>(std::abs(term));
      }
      expected[i] = static_cast<double>(sum);
    }

    AnyView out = place(test, c, test.batch, m, n, test.trans_c);
    if (test.trans_c) out = out.transpose(out.rank() - 2, out.rank() - 1);
    ops::Operation gemm = ops::find("gemm").specialize(test.more);
    if (test.is_specialised)
      gemm = gemm.specialize({{"m", m},
                              {"n", n},
                              {"k", k},
                              {"batch", count},
                              {"alpha", test.alpha},
                              {"beta", test.beta}});
    gemm.dispatch(stream(),
                  {{"a", place(test, a, test.batch, m, k, test.trans_a)},
                   {"b", place(test, b, test.shares_b ? 0 : test.batch, k, n, test.trans_b)},
                   {"c", out},
                   {"alpha", test.alpha},
                   {"beta", test.beta},
                   {"trans_a", test.trans_a},
                   {"trans_b", test.trans_b},
                   {"variant", variant}});
    const auto bound = [&](size_t i) {
      return static_cast<double>(k + 3) * computed_roundoff(test.type) * scale[i] +
             roundoff(test.type) * std::abs(expected[i]) + tiniest(test.type);
    };
    EXPECT_TRUE(are_within(download(out), expected, bound)) << fmt::format(
        "{} {} {}x{}x{} batch {} transposed {:d}{:d}{:d}", variant, name_of(test.type), m, n, k,
        test.batch, test.trans_a, test.trans_b, test.trans_c);
  }

  static std::vector<std::string> gemm_variants() {
    if (on_opencl()) return {"blocked"};
    if (is_full_suite() || device().info().id != "cpu") return {"naive", "tiled", "blocked", "cpu"};
    return {"naive", "cpu"};
  }

  void expect_right(const Case& test) {
    for (const std::string& variant : gemm_variants()) expect_right(test, variant);
  }
};
HEDDLE_TEST_ON_LIBRARY_DEVICES(GemmTest);

TEST_P(GemmTest, IsRightAtEveryShapeAndIgnoresOldOutputWhenBetaIsZero) {
  for (const auto& [m, n, k] : std::vector<std::array<size_t, 3>>{{0, 3, 2},
                                                                  {3, 0, 2},
                                                                  {3, 2, 0},
                                                                  {1, 1, 1},
                                                                  {17, 17, 16},
                                                                  {32, 32, 17},
                                                                  {1, 67, 263},
                                                                  {67, 1, 13},
                                                                  {6, 16, 520},
                                                                  {101, 131, 11}}) {
    expect_right({.m = m, .n = n, .k = k});
  }
  if (!on_check()) expect_right({.m = 199, .n = 263, .k = 523});
}

TEST_P(GemmTest, TakesTransposesLeadingDimensionsAndFactors) {
  for (int flags = 0; flags < 8; ++flags) {
    expect_right({.m = 13,
                  .n = 70,
                  .k = 19,
                  .trans_a = (flags & 1) != 0,
                  .trans_b = (flags & 2) != 0,
                  .trans_c = (flags & 4) != 0,
                  .margin = 3,
                  .alpha = -0.75,
                  .beta = 1.5});
  }
  expect_right({.m = 7, .n = 16, .k = 19, .trans_a = true, .margin = 1});
  expect_right({.m = 5, .n = 4, .k = 0, .beta = 2});
}

TEST_P(GemmTest, MultipliesBatchesInEveryType) {
  for (const ElementType type : floating_types) {
    expect_right({.m = 7, .n = 67, .k = 21, .batch = 3, .beta = 0.5, .type = type});
    expect_right({.m = 5, .n = 16, .k = 9, .batch = 2, .shares_b = true, .type = type});
  }
  expect_right({.m = 4, .n = 9, .k = 3, .batch = 2, .shares_b = true, .trans_c = true});
  if (!on_check()) expect_right({.m = 2, .n = 2, .k = 2, .batch = 65'537});
}

TEST_P(GemmTest, SpecialisedKernelsAreRight) {
  expect_right({.m = 64, .n = 64, .k = 32, .is_specialised = true});
  expect_right({.m = 96, .n = 128, .k = 8, .is_specialised = true});
  expect_right(
      {.m = 7, .n = 19, .k = 11, .batch = 2, .alpha = 2, .beta = 1, .is_specialised = true});
}

TEST_P(GemmTest, TheCpuVariantIsRightWhetherItPacksStagesOrReadsInPlace) {
  // A last patch that overlaps the one before it must not add the old `c` twice.
  for (const size_t m : {7, 29, 99})
    expect_right({.m = m, .n = 37, .k = 260, .alpha = 2, .beta = 1}, "cpu");
  expect_right({.m = 11, .n = 32, .k = 264, .beta = 1, .is_specialised = true}, "cpu");
  if (on_check()) return;
  expect_right({.m = 101, .n = 67, .k = 1999, .trans_a = true, .beta = 1}, "cpu");  // both packed
  expect_right({.m = 67, .n = 67, .k = 1999, .trans_b = true}, "cpu");              // only `a`
  expect_right({.m = 97, .n = 35, .k = 1999, .type = f64}, "cpu");                  // only `b`
  expect_right({.m = 97, .n = 67, .k = 1999, .batch = 2, .shares_b = true, .type = f16}, "cpu");
}

TEST_P(GemmTest, TakesAnyTileUpTo32) {
  for (const int tile : {1, 5, device().info().limits.threads_per_block < 1024 ? 16 : 32})
    expect_right({.m = 33, .n = 7, .k = 35, .more = {{"tile", tile}}}, "tiled");
  HEDDLE_EXPECT_ERROR(ops::find("gemm").specialize({{"tile", 33}}).ptx(), invalid_argument, "33",
                      "1 to 32");
}

TEST_P(GemmTest, ReadsNeitherFactorWhenAlphaIsZero) {
  const AnyView a = upload(f32, {1, 2}, {not_a_number, 1});
  const AnyView c = upload(f32, {1, 1}, {3});
  ops::gemm(stream(), a, a, c, {.alpha = 0, .beta = 2, .trans_b = true});
  EXPECT_TRUE(are_same(download(c), {6}));
}

TEST_P(GemmTest, FusesAnEpilogueWithItsInputs) {
  const View<float> bias = upload(f32, {3}, {-10, 0.5, 1}).as<float>();
  const View<int> gain = upload(i32, {2, 1}, {2, 3}).as<int>();
  const ops::Epilogue epilogue =
      ops::epilogue<Half>([](auto result, auto shift,
                             auto factor) { return max(result + shift, 0) * cast<float>(factor); },
                          bias, gain);
  for (const std::string& variant : gemm_variants()) {
    for (const AnyView& c : {allocate({f16, {2, 3}}), allocate({f16, {3, 2}}).transpose()}) {
      ops::gemm(stream(), upload(f16, {2, 2}, {1, 2, 3, 4}),
                upload(f16, {2, 3}, {1, 0, -1, 2, 1, 0}), c, {.variant = variant}, epilogue);
      EXPECT_TRUE(are_same(download(c), {0, 5, 0, 3, 13.5, 0})) << variant;
    }
  }
}

TEST_P(GemmTest, UpdatesOneBlockOfAMatrixFromAnother) {
  const AnyView whole = upload(f32, {2, 4}, {1, 2, 0, 0, 3, 4, 0, 0});
  const AnyView left = whole.slice(0, 2, {.axis = 1});
  ops::gemm(stream(), left, left, whole.slice(2, 4, {.axis = 1}));
  EXPECT_TRUE(are_same(download(whole), {1, 2, 7, 10, 3, 4, 15, 22}));
  HEDDLE_EXPECT_ERROR(ops::gemm(stream(), left, left, whole.slice(1, 3, {.axis = 1})),
                      invalid_argument, "c (f32 [2, 2]) overlaps a (f32 [2, 2])");
}

TEST_P(GemmTest, RefusesWrongShapesAndTypesAndWritesNothing) {
  const AnyView a = upload(f32, {2, 3}, Numbers(6, 1));
  const AnyView c = upload(f32, {2, 2}, Numbers(4, 7));
  const auto gemm = [&](const AnyView& left, const AnyView& right,
                        const ops::GemmOptions& options = {}) {
    ops::gemm(stream(), left, right, c, options);
  };
  HEDDLE_EXPECT_ERROR(gemm(a, a), invalid_argument, "gemm_test.cpp",
                      "a (f32 [2, 3]) and b (f32 [2, 3])", "3 and 2");
  HEDDLE_EXPECT_ERROR(gemm(a, a, {.trans_a = true}), invalid_argument, "is f32 [3, 3]",
                      "c (f32 [2, 2])");
  HEDDLE_EXPECT_ERROR(gemm(a, allocate({f64, {3, 2}})), invalid_argument, "differ in type");
  HEDDLE_EXPECT_ERROR(gemm(allocate({i32, {2, 2}}), allocate({i32, {2, 2}})), invalid_argument,
                      "i32");
  HEDDLE_EXPECT_ERROR(gemm(a.reshape(6), a), invalid_argument, "a (f32 [6])", "matrix");
  HEDDLE_EXPECT_ERROR(gemm(allocate({f32, {2, 2, 2}}), allocate({f32, {3, 2, 2}})),
                      invalid_argument, "batch: 2 and 3");
  HEDDLE_EXPECT_ERROR(gemm(a, a.transpose(), {.variant = "tield"}), invalid_argument,
                      "Did you mean 'tiled'?");
  HEDDLE_EXPECT_ERROR(gemm(c, c), invalid_argument, "overlaps");
  HEDDLE_EXPECT_ERROR(
      ops::gemm(stream(), a, a.transpose(), c, {},
                ops::epilogue<float>([](auto x, auto y) { return x + y; }, a.as<float>())),
      invalid_argument, "(f32 [2, 3]) does not broadcast to [2, 2]");
  EXPECT_TRUE(are_same(download(c), Numbers(4, 7)));
}

using GemmSample = Sample<GemmTest>;
HEDDLE_TEST_ON_OPENCL(GemmSample);

TEST_P(GemmSample, IsRight) {
  for (const std::string& variant : ops::find("gemm").variants(device().info()))
    expect_right({.m = 131, .n = 67, .k = 37}, variant);
  for (const ElementType type : {f16, bf16, f64_if_any()})
    expect_right(
        {.m = 7, .n = 67, .k = 21, .batch = 3, .trans_b = true, .beta = 0.5, .type = type});
}

TEST_P(GemmSample, TuningFindsFaultWithNoVariant) {
  const TemporaryFolder folder;
  const ScopedVariable cache("HEDDLE_CACHE_DIR", folder.path());
  const ops::Tuning tuning =
      ops::tune(ops::find("gemm"), device(), {{"m", 131}, {"n", 67}, {"k", 37}},
                {.seconds_per_variant = 1e-4});
  ops::forget_tuning();
  EXPECT_EQ(tuning.untuned_variant, "blocked");
  EXPECT_EQ(tuning.candidates.size(), 8);
  for (const ops::Candidate& candidate : tuning.candidates) EXPECT_EQ(candidate.problem, "");
}

}  // namespace
}  // namespace heddle::test
