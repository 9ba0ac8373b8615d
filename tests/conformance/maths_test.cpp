// The CUDA maths library, against the host's in long double.

#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <numbers>

#include "conformance/cuda_fixture.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using Wide = long double;

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

struct Function {
  const char* name;
  // The bounds of the CUDA C++ Programming Guide, from the correctly rounded result.
  unsigned single_ulps;
  unsigned double_ulps;
  Wide (*of_one)(Wide) = nullptr;
  Wide (*of_two)(Wide, Wide) = nullptr;
  bool positive_only = false;
};

Wide sine_of_half_turns(Wide x) {
  const Wide turns = std::remainder(x, 2);
  if (turns == std::rint(turns)) return std::copysign(0, x);
  const Wide folded = std::fabs(turns) > 0.5L ? std::copysign(1.0L, turns) - turns : turns;
  return std::sin(std::numbers::pi_v<Wide> * folded);
}

Wide inverse_erf(Wide x) {
  const Wide size = std::fabs(x);
  if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
  Wide y = 0;
  for (int step = 0; step < 60; ++step) {
    const Wide excess = size < 0.5L ? std::erf(y) - size : 1 - size - std::erfc(y);
    y -= excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
  }
  return std::copysign(y, x);
}

Wide normal_distribution(Wide x) {
  // Far out, erfc would magnify the rounding of its argument. One term of Taylor's takes it back.
  constexpr Wide root = std::numbers::sqrt2_v<Wide> / 2;
  const Wide root_error = std::fma(-root, root, 0.5L) / (2 * root);
  const Wide t = -x * root;
  if (!(std::fabs(t) < 100)) return std::erfc(t) / 2;
  const Wide lost = std::fma(-x, root, -t) - x * root_error;
  return std::erfc(t) / 2 - lost * std::exp(-t * t) * std::numbers::inv_sqrtpi_v<Wide>;
}

template <class T>
std::vector<Function> functions() {
  return {
      {"sqrt", 0, 0, [](Wide x) -> Wide { return std::sqrt(static_cast<T>(x)); }},
      {"rsqrt", 2, 1, [](Wide x) { return 1 / std::sqrt(x); }},
      {"cbrt", 1, 1, cbrtl},
      {"rcbrt", 1, 1, [](Wide x) { return 1 / std::cbrt(x); }},
      {"hypot", 3, 2, nullptr, hypotl},
      {"rhypot", 2, 1, nullptr, [](Wide x, Wide y) { return 1 / std::hypot(x, y); }},
      {"exp", 2, 1, expl},
      {"exp2", 2, 1, exp2l},
      {"exp10", 2, 1, [](Wide x) { return std::pow(10.0L, x); }},
      {"expm1", 1, 1, expm1l},
      {"log", 1, 1, logl},
      {"log2", 1, 1, log2l},
      {"log10", 2, 1, log10l},
      {"log1p", 1, 1, log1pl},
      {"pow", 4, 2, nullptr, powl},
      {"sin", 2, 2, sinl},
      {"cos", 2, 2, cosl},
      {"tan", 4, 2, tanl},
      {"sinpi", 1, 2, sine_of_half_turns},
      {"asin", 2, 2, asinl},
      {"acos", 2, 2, acosl},
      {"atan", 2, 2, atanl},
      {"atan2", 3, 2, nullptr, atan2l},
      {"sinh", 3, 2, sinhl},
      {"cosh", 2, 1, coshl},
      {"tanh", 2, 1, tanhl},
      {"asinh", 3, 3, asinhl},
      {"acosh", 4, 3, acoshl},
      {"atanh", 3, 2, atanhl},
      {"erf", 2, 2, erfl},
      {"erfc", 4, 5, erfcl},
      {"erfinv", 2, 5, inverse_erf},
      {"normcdf", 5, 5, normal_distribution},
      {.name = "lgamma",
       .single_ulps = 6,
       .double_ulps = 4,
       .of_one = lgammal,
       .positive_only = true},
      {"tgamma", 5, 10, tgammal},
      {"fmod", 0, 0, nullptr, fmodl},
      {"remainder", 0, 0, nullptr, remainderl},
      {"fdim", 0, 0, nullptr,
       [](Wide x, Wide y) -> Wide { return std::fdim(static_cast<T>(x), static_cast<T>(y)); }},
      {"nextafter", 0, 0, nullptr,
       [](Wide x, Wide y) -> Wide { return std::nextafter(static_cast<T>(x), static_cast<T>(y)); }},
      {"ldexp", 0, 0, [](Wide x) { return std::ldexp(x, -140); }},
      {"logb", 0, 0, logbl},
      {"trunc", 0, 0, truncl},
      {"round", 0, 0, roundl},
      {"rint", 0, 0, rintl},
      {"ceil", 0, 0, ceill},
      {"floor", 0, 0, floorl},
  };
}

template <class T>
std::array<T, 16> special_values() {
  using Limits = std::numeric_limits<T>;
  return {0,
          -T{0},
          1,
          -1,
          0.5,
          -2.5,
          2,
          -3,
          Limits::infinity(),
          -Limits::infinity(),
          Limits::quiet_NaN(),
          Limits::max(),
          -Limits::max(),
          Limits::min(),
          Limits::denorm_min(),
          -Limits::denorm_min()};
}

/// A third are any finite bits, and the others of the sizes at which functions change their ways.
template <class T>
std::vector<T> arguments(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<T> numbers(count);
  for (T& number : numbers) {
    const auto any = std::bit_cast<T>(static_cast<BitsOf<T>>(random()));
    const Wide fraction = static_cast<Wide>(static_cast<std::int64_t>(random())) / 0x1p63L;
    const auto modest = static_cast<T>(std::ldexp(fraction, static_cast<int>(random() % 14) - 3));
    number = random() % 3 == 0 && std::isfinite(any) ? any : modest;
  }
  return numbers;
}

/// Signs must agree, also those of zeros.
template <class T>
bool is_within(unsigned ulps, T found, T expected) {
  if (std::isnan(found) || std::isnan(expected)) return std::isnan(found) && std::isnan(expected);
  const auto a = std::bit_cast<BitsOf<T>>(found);
  const auto b = std::bit_cast<BitsOf<T>>(expected);
  return std::max(a, b) - std::min(a, b) <= ulps;
}

/// What the kernels `rounded_*` give, by the host's own rounding modes.
template <class T>
std::array<T, 28> rounded(const T* operands, std::int64_t integer) {
  // Volatile keeps the compiler from moving the arithmetic past a change of mode.
  const volatile T a = operands[0], b = operands[1], c = operands[2];
  const volatile std::int64_t whole = integer;
  std::array<T, 28> results = {};
  volatile T* out = results.data();
  for (const int mode : {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD}) {
    std::fesetround(mode);
    out[0] = a + b;
    out[4] = a * b;
    out[8] = a / b;
    out[12] = std::fma(a, b, c);
    out[16] = std::sqrt(a);
    out[20] = 1 / a;
    out[24] = static_cast<T>(whole);
    ++out;
  }
  std::fesetround(FE_TONEAREST);
  return results;
}

class Maths : public CudaKernels {
 protected:
  Maths() : CudaKernels("maths.cu") {}

  static std::uint32_t blocks() { return is_full_suite() ? 128 : 12; }

  template <class T>
  void check_functions(const std::string& suffix) {
    const std::size_t count = std::size_t{128} * blocks();
    std::vector<T> x = arguments<T>(count, 1);
    std::vector<T> y = arguments<T>(count, 2);
    for (std::size_t i = 0; i < 256; ++i) {
      x[i] = special_values<T>()[i % 16];
      y[i] = special_values<T>()[i / 16];
    }
    const Buffer xs = stream().upload(x);
    const Buffer ys = stream().upload(y);
    for (const Function& function : functions<T>()) {
      const Buffer out = zeros<T>(count);
      run(function.name + suffix, {.grid = {blocks()}, .block = {128}}, {xs, ys, out});
      const std::vector<T> found = stream().download(out);
      const unsigned ulps = sizeof(T) == 4 ? function.single_ulps : function.double_ulps;
      for (std::size_t i = 0; i < count; ++i) {
        if (function.positive_only && x[i] < 0) continue;
        const auto expected =
            static_cast<T>(function.of_one ? function.of_one(x[i]) : function.of_two(x[i], y[i]));
        if (is_within(ulps, found[i], expected)) continue;
        ADD_FAILURE() << function.name << std::hexfloat << " of " << x[i] << ", " << y[i] << " is "
                      << found[i] << ", not " << expected;
        break;
      }
    }
  }

  template <class T>
  void check_rounding(const std::string& name) {
    const std::size_t count = std::size_t{512} * blocks();
    std::vector<T> x = arguments<T>(3 * count, 3);
    std::vector whole = random_numbers<std::int64_t>(count);
    for (std::size_t i = 0; i < count; ++i) {
      whole[i] >>= static_cast<int>(i % 48);
      if (i % 4 == 0) x[3 * i + 2] = -x[3 * i] * x[3 * i + 1];
      if (i < 4096 && i % 4 == 1) x[3 * i + i / 4 % 3] = special_values<T>()[i / 12 % 16];
    }
    const Buffer out = zeros<T>(28 * count);
    run(name, {.grid = {4 * blocks()}, .block = {128}},
        {stream().upload(x), stream().upload(whole), out});
    const std::vector<T> found = stream().download(out);
    for (std::size_t i = 0; i < count; ++i) {
      const std::array expected = rounded(&x[3 * i], whole[i]);
      for (std::size_t j = 0; j < expected.size(); ++j) {
        ASSERT_TRUE(is_within(0, found[28 * i + j], expected[j]))
            << "result " << j << std::hexfloat << " of " << x[3 * i] << ", " << x[3 * i + 1] << ", "
            << x[3 * i + 2] << ", " << whole[i] << " is " << found[28 * i + j] << ", not "
            << expected[j];
      }
    }
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Maths);

TEST_P(Maths, SinglePrecisionIsWithinItsBounds) { check_functions<float>("_f32"); }
TEST_P(Maths, DoublePrecisionIsWithinItsBounds) { check_functions<double>("_f64"); }

TEST_P(Maths, EachRoundingAgreesWithTheHost) {
  check_rounding<float>("rounded_f32");
  check_rounding<double>("rounded_f64");
}

}  // namespace
}  // namespace heddle::test
