#include <algorithm>
#include <bit>
#include <numbers>
#include <random>

#include "dsl/fixture.hpp"
#include "heddle/ptx/module.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Infinite where a NaN, an infinity or an exact zero is not met, or the sign is wrong.
template <class T>
Exact ulps_from(T value, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (!std::isfinite(exact) || exact == 0 || std::isnan(value)) {
    return identical(value, static_cast<T>(exact)) ? 0 : Limits::infinity();
  }
  if (std::signbit(value) != std::signbit(exact)) return Limits::infinity();
  const Exact top = std::ldexp(Exact{1}, Limits::max_exponent);
  const Exact wanted = std::min(std::abs(exact), top);
  const int exponent =
      std::clamp(std::ilogb(wanted), Limits::min_exponent - 1, Limits::max_exponent - 1);
  return std::ldexp(std::abs(std::min<Exact>(std::abs(value), top) - wanted),
                    Limits::digits - 1 - exponent);
}

template <class T>
class Samples {
 public:
  static int count() { return is_full_suite() ? 50'000 : 2'000; }
  T any() { return std::bit_cast<T>(static_cast<BitsOf<T>>(random_())); }
  T between(double low, double high) {
    return static_cast<T>(std::uniform_real_distribution(low, high)(random_));
  }

  /// Corners, `edges` with their neighbours, any bits, and numbers in ever smaller ranges.
  std::vector<T> around(std::initializer_list<double> edges) {
    std::vector<T> values = corner_values<T>();
    for (const double edge : edges) {
      const auto bits = std::bit_cast<BitsOf<T>>(static_cast<T>(edge));
      for (int step = -3; step <= 3; ++step) {
        const T near = std::bit_cast<T>(static_cast<BitsOf<T>>(bits + step));
        values.insert(values.end(), {near, -near});
      }
    }
    const double widest = std::max(edges) * 1.05;
    for (int i = 0; i < count(); ++i) {
      values.insert(values.end(), {any(), between(-widest, widest), between(-4, 4),
                                   std::ldexp(between(-1, 1), 20 - i % 50)});
    }
    return values;
  }

 private:
  std::mt19937_64 random_{7};
};

template <class T>
using Function = detail::Callback<Val<T>, Val<T>, Val<T>>;

template <class T>
void expect_accurate(Dsl& test, const std::vector<T>& x, const std::vector<T>& y,
                     Function<T> function, Exact (*reference)(Exact, Exact)) {
  const std::vector<T> results = test.map<T, T>(x, y, function);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Exact exact = reference(x[i], y[i]);
    const bool is_special = x[i] == 0 || y[i] == 0 || std::isinf(x[i]) || std::isinf(y[i]);
    ASSERT_LE(ulps_from(results[i], exact), is_special ? 0 : 3)
        << std::hexfloat << "at " << x[i] << ", " << y[i] << ": " << results[i] << " for " << exact;
  }

  // The interpreter's bits are every device's.
  const Stream cpu(Device::named("cpu"));
  const std::size_t count = std::min<std::size_t>(x.size(), 1000);
  const auto program = trace("k", [&](Ptr<T> a, Ptr<T> b) {
    a[block_index().x] = function(a[block_index().x], b[block_index().x]);
  });
  const Buffer out = cpu.upload(x);
  cpu.launch(cpu.device().load(program, {.interpret = true}),
             {.grid = {static_cast<unsigned>(count)}, .block = {1}}, out, cpu.upload(y));
  const std::vector<T> interpreted = cpu.download(out);
  for (std::size_t i = 0; i < count; ++i)
    ASSERT_TRUE(identical(results[i], interpreted[i])) << x[i];
}

/// For f32 and f64, with the edges of both.
template <class F>
void expect_accurate(Dsl& test, std::initializer_list<double> single_edges,
                     std::initializer_list<double> double_edges, const F& function,
                     Exact (*reference)(Exact, Exact)) {
  const std::vector<float> singles = Samples<float>().around(single_edges);
  expect_accurate<float>(test, singles, singles, function, reference);
  const std::vector<double> doubles = Samples<double>().around(double_edges);
  expect_accurate<double>(test, doubles, doubles, function, reference);
}

TEST_P(Dsl, ExpIsAccurateFromUnderflowToOverflow) {
  expect_accurate(
      *this, {0.34657359, 87.33654, 88.72284, 103.27893, 103.97208, 104},
      {0.34657359027997264, 708.3964185322641, 709.782712893384, 745.1332191019412, 746},
      [](auto x, auto) { return exp(x); }, [](Exact x, Exact) { return std::exp(x); });
}

TEST_P(Dsl, LogIsAccurateNearOneAndForSubnormals) {
  constexpr double root = std::numbers::sqrt2;
  expect_accurate(
      *this, {0x1p-140, 0x1p-126, root / 2, 1, root}, {0x1p-1060, 0x1p-1022, root / 2, 1, root},
      [](auto x, auto) { return log(x); }, [](Exact x, Exact) { return std::log(x); });
}

TEST_P(Dsl, SinAndCosAreAccurateForEveryAngle) {
  constexpr double pi = std::numbers::pi;
  // The last ones lie very close to multiples of π/2.
  const auto singles = {pi / 4,       pi / 2,        pi,           1000 * pi, 0x1p16,
                        0x1.f9cbe2p7, 0x1.47d0fep34, 0x1.f37c8ap95};
  const auto doubles = {pi / 4, pi / 2, pi, 1e8 * pi, 0x1p30, 29 * pi / 2, 0x1.6ac5b262ca1ffp849};
  expect_accurate(
      *this, singles, doubles, [](auto x, auto) { return sin(x); },
      [](Exact x, Exact) { return std::sin(x); });
  expect_accurate(
      *this, singles, doubles, [](auto x, auto) { return cos(x); },
      [](Exact x, Exact) { return std::cos(x); });
}

TEST_P(Dsl, TanhIsAccurateUpToWhereItSaturates) {
  expect_accurate(
      *this, {0.17328679, 9.01, 10}, {0.17328679513998632, 19.06, 20},
      [](auto x, auto) { return tanh(x); }, [](Exact x, Exact) { return std::tanh(x); });
}

TEST_P(Dsl, ErfAndErfcAreAccurateInTheirTails) {
  expect_accurate(
      *this, {1, 3.9, 4}, {1, 5.9, 6}, [](auto x, auto) { return erf(x); },
      [](Exact x, Exact) { return std::erf(x); });
  expect_accurate(
      *this, {2, 9.194, 10.054, 10.1}, {4, 26.54, 27.226, 27.3},
      [](auto x, auto) { return erfc(x); }, [](Exact x, Exact) { return std::erfc(x); });
}

template <class T>
void expect_powers(Dsl& test) {
  using Limits = std::numeric_limits<T>;
  const T odd = 2 / Limits::epsilon() - 1;
  std::vector<T> corners = corner_values<T>();
  corners.insert(corners.end(), {2, -2, 3, -3, T(-0.5), odd, -odd, odd + 1, -Limits::denorm_min()});
  std::vector<T> x;
  std::vector<T> y;
  const auto add = [&](T base, T exponent) {
    x.push_back(base);
    y.push_back(exponent);
  };
  for (const T base : corners) {
    for (const T exponent : corners) add(base, exponent);
  }
  Samples<T> samples;
  for (int i = 0; i < Samples<T>::count(); ++i) {
    // The exponents spread the results over the whole range, where errors are magnified most.
    for (const T base : {std::abs(samples.any()), samples.between(0.6, 1.5),
                         1 + std::ldexp(samples.between(-1, 1), -(i % Limits::digits))}) {
      add(base, samples.between(-1.2, 1.05) * Limits::max_exponent / std::log2(base));
    }
    add(samples.between(-5, 0), std::rint(samples.between(-40, 40)));
    const T base = samples.any();
    add(base, samples.any());
  }
  expect_accurate<T>(
      test, x, y, [](Val<T> a, Val<T> b) { return pow(a, b); },
      [](Exact a, Exact b) { return std::pow(a, b); });
}

TEST_P(Dsl, PowIsAccurateAndHasEachOfCsSpecialCases) {
  expect_powers<float>(*this);
  expect_powers<double>(*this);
}

TEST_P(Dsl, ElementaryFunctionsTakeConstantsAndVariables) {
  const auto kernel = [](Ptr<double> out) {
    Var<double> x(0);
    x = exp(x);
    out[0] = log(x);
    out[1] = pow(2, x * 10);
    out[2] = pow(Val(-4.0), 3 * x);
    out[3] = cos(out[0]);
  };
  EXPECT_EQ(run<double>(4, {.block = {1}}, kernel), (std::vector<double>{0, 1024, -64, 1}));
}

TEST(Elementary, SinAndCosOfAFloatNeedNoDouble) {
  const auto kernel = [](Ptr<float> p) { p[0] = sin(cos(p[0])); };
  EXPECT_EQ(trace("k", kernel).ptx().find(".f64"), std::string::npos);
}

TEST(Elementary, HasNoBranchNoApproximationAndItsCallersLine) {
  const int line = __LINE__ + 1;
  const auto kernel = [](Ptr<float> p) { p[0] = pow(erf(erfc(exp(p[0]))), tanh(log(p[1]))); };
  const std::string text = trace("k", kernel).ptx();
  for (const char* word : {"approx", "bra", ".const", ".f64", "elementary.cpp"}) {
    EXPECT_EQ(text.find(word), std::string::npos) << word;
  }
  EXPECT_NE(text.find(".loc 1 " + std::to_string(line)), std::string::npos);
}

}  // namespace
}  // namespace heddle::test
