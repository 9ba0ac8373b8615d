#include "nvrtc/standard_headers.hpp"

namespace heddle::nvrtc {

// NVRTC has each function for `float` and `double`. What it lacks is the names in `std`, and the
// rule that integers and mixed arguments are taken as `double`.
const std::string_view math_header = R"cuda(#pragma once
#include <heddle/std/stddef>
#ifndef INFINITY
#define INFINITY ((float)__INFINITY__)
#endif
#ifndef NAN
#define NAN ((float)__NAN__)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)__INFINITY__)
#endif
#ifndef HUGE_VALF
#define HUGE_VALF ((float)__INFINITY__)
#endif
#ifndef FP_NAN
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif
#ifndef M_PI
#define M_PI 3.141592653589793
#endif
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

typedef float float_t;
typedef double double_t;
namespace std { using ::float_t; using ::double_t; }

namespace heddle_std {
// By the type of a sum. Classes such as __half have no entry, and so keep their own overloads.
template <class T> struct integer {};
template <> struct integer<int> { typedef double type; };
template <> struct integer<unsigned> : integer<int> {};
template <> struct integer<long> : integer<int> {};
template <> struct integer<unsigned long> : integer<int> {};
template <> struct integer<long long> : integer<int> {};
template <> struct integer<unsigned long long> : integer<int> {};
template <class T, bool = __is_class(T) || __is_union(T)> struct promoted {};
template <class T> struct promoted<T, false> { typedef decltype(+T()) type; };
template <class T> using if_integer = typename integer<typename promoted<T>::type>::type;
template <class T> struct number : integer<T> {};
template <> struct number<float> : integer<int> {};
template <> struct number<double> : integer<int> {};
template <class T> using if_number = typename number<typename promoted<T>::type>::type;
}

__device__ inline int fpclassify(double x) {
  return isnan(x) ? FP_NAN : isinf(x) ? FP_INFINITE : x == 0 ? FP_ZERO
       : fabs(x) < 2.2250738585072014e-308 ? FP_SUBNORMAL : FP_NORMAL;
}
__device__ inline int fpclassify(float x) {
  return x != 0 && fabsf(x) < 1.17549435e-38f ? FP_SUBNORMAL : fpclassify((double)x);
}
__device__ inline bool isnormal(double x) { return fpclassify(x) == FP_NORMAL; }
__device__ inline bool isnormal(float x) { return fpclassify(x) == FP_NORMAL; }

#define HEDDLE_NAME(f) namespace std { using ::f; }
#define HEDDLE_NAMES(name) HEDDLE_NAME(name) HEDDLE_NAME(name##f)
#define HEDDLE_TEST(f) \
  template <class T, class = heddle_std::if_integer<T>> \
  __device__ inline auto f(T x) -> decltype(f(0.0)) { return f((double)x); } \
  HEDDLE_NAME(f)
#define HEDDLE_UNARY(name) HEDDLE_TEST(name) HEDDLE_NAME(name##f)
#define HEDDLE_BINARY(name) \
  template <class T, class U, class = heddle_std::if_number<T>, class = heddle_std::if_number<U>> \
  __device__ inline double name(T x, U y) { return name((double)x, (double)y); } \
  HEDDLE_NAMES(name)
#define HEDDLE_COMPARISON(f, result) \
  template <class T, class U, class = heddle_std::if_number<T>, class = heddle_std::if_number<U>> \
  __device__ inline bool f(T x, U y) { return result; } \
  HEDDLE_NAME(f)

HEDDLE_UNARY(acos) HEDDLE_UNARY(acosh) HEDDLE_UNARY(asin) HEDDLE_UNARY(asinh) HEDDLE_UNARY(atan)
HEDDLE_UNARY(atanh) HEDDLE_UNARY(cbrt) HEDDLE_UNARY(ceil) HEDDLE_UNARY(cos) HEDDLE_UNARY(cosh)
HEDDLE_UNARY(erf) HEDDLE_UNARY(erfc) HEDDLE_UNARY(exp) HEDDLE_UNARY(exp2) HEDDLE_UNARY(expm1)
HEDDLE_UNARY(fabs) HEDDLE_UNARY(floor) HEDDLE_UNARY(ilogb) HEDDLE_UNARY(lgamma)
HEDDLE_UNARY(llrint) HEDDLE_UNARY(llround) HEDDLE_UNARY(log) HEDDLE_UNARY(log10)
HEDDLE_UNARY(log1p) HEDDLE_UNARY(log2) HEDDLE_UNARY(logb) HEDDLE_UNARY(lrint) HEDDLE_UNARY(lround)
HEDDLE_UNARY(nearbyint) HEDDLE_UNARY(rint) HEDDLE_UNARY(round) HEDDLE_UNARY(sin) HEDDLE_UNARY(sinh)
HEDDLE_UNARY(sqrt) HEDDLE_UNARY(tan) HEDDLE_UNARY(tanh) HEDDLE_UNARY(tgamma) HEDDLE_UNARY(trunc)
HEDDLE_BINARY(atan2) HEDDLE_BINARY(copysign) HEDDLE_BINARY(fdim) HEDDLE_BINARY(fmax)
HEDDLE_BINARY(fmin) HEDDLE_BINARY(fmod) HEDDLE_BINARY(hypot) HEDDLE_BINARY(nextafter)
HEDDLE_BINARY(pow) HEDDLE_BINARY(remainder)
HEDDLE_TEST(fpclassify) HEDDLE_TEST(isfinite) HEDDLE_TEST(isinf) HEDDLE_TEST(isnan)
HEDDLE_TEST(isnormal) HEDDLE_TEST(signbit)
HEDDLE_COMPARISON(isgreater, x > y) HEDDLE_COMPARISON(isgreaterequal, x >= y)
HEDDLE_COMPARISON(isless, x < y) HEDDLE_COMPARISON(islessequal, x <= y)
HEDDLE_COMPARISON(islessgreater, x < y || x > y) HEDDLE_COMPARISON(isunordered, x != x || y != y)
template <class T, class U, class V, class = heddle_std::if_number<T>,
          class = heddle_std::if_number<U>, class = heddle_std::if_number<V>>
__device__ inline double fma(T x, U y, V z) { return fma((double)x, (double)y, (double)z); }
namespace std {
__device__ inline float hypot(float x, float y, float z) { return norm3df(x, y, z); }
template <class T, class U, class V, class = heddle_std::if_number<T>,
          class = heddle_std::if_number<U>, class = heddle_std::if_number<V>>
__device__ inline double hypot(T x, U y, V z) { return norm3d((double)x, (double)y, (double)z); }
}
template <class T, class = heddle_std::if_integer<T>>
__device__ inline double ldexp(T x, int exponent) { return ldexp((double)x, exponent); }
HEDDLE_NAMES(fma) HEDDLE_NAMES(frexp) HEDDLE_NAMES(ldexp) HEDDLE_NAMES(modf) HEDDLE_NAMES(nan)
HEDDLE_NAMES(remquo) HEDDLE_NAMES(scalbln) HEDDLE_NAMES(scalbn) HEDDLE_NAME(abs)

#undef HEDDLE_COMPARISON
#undef HEDDLE_BINARY
#undef HEDDLE_UNARY
#undef HEDDLE_TEST
#undef HEDDLE_NAMES
#undef HEDDLE_NAME
)cuda";

const std::string_view limits_header = R"cuda(#pragma once
#include <heddle/std/float>
#include <heddle/std/stddef>
namespace std {
enum float_round_style { round_indeterminate = -1, round_toward_zero, round_to_nearest,
                         round_toward_infinity, round_toward_neg_infinity };
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };

// Unlike the standard's, this has no values: a silent 0 for the maximum of __half helps nobody.
template <class T> struct numeric_limits {
  static constexpr bool is_specialized = false, is_signed = false, is_integer = false,
      is_exact = false, has_infinity = false, has_quiet_NaN = false, is_iec559 = false;
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
template <class T> struct numeric_limits<volatile T> : numeric_limits<T> {};
template <class T> struct numeric_limits<const volatile T> : numeric_limits<T> {};

#define HEDDLE_VALUE(name, value) \
  __host__ __device__ static constexpr T (name)() noexcept { return value; }
#define HEDDLE_INTEGER(type, bits) template <> struct numeric_limits<type> { \
  typedef type T; \
  static constexpr bool is_specialized = true, is_signed = bits > 1 && T(~0) < T(1), is_integer = true, \
      is_exact = true, has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false, \
      has_denorm_loss = false, is_iec559 = false, is_bounded = true, \
      is_modulo = !is_signed && bits > 1, traps = false, tinyness_before = false; \
  static constexpr int radix = 2, digits = bits - is_signed, digits10 = digits * 30103 / 100000, \
      max_digits10 = 0, min_exponent = 0, min_exponent10 = 0, max_exponent = 0, max_exponent10 = 0; \
  static constexpr float_round_style round_style = round_toward_zero; \
  static constexpr float_denorm_style has_denorm = denorm_absent; \
  HEDDLE_VALUE(max, T(~0ULL >> (64 - digits))) \
  HEDDLE_VALUE(min, is_signed ? T(-(long long)(~0ULL >> (64 - digits)) - 1) : T(0)) \
  HEDDLE_VALUE(lowest, (min)()) HEDDLE_VALUE(epsilon, 0) HEDDLE_VALUE(round_error, 0) \
  HEDDLE_VALUE(infinity, 0) HEDDLE_VALUE(quiet_NaN, 0) HEDDLE_VALUE(signaling_NaN, 0) \
  HEDDLE_VALUE(denorm_min, 0) };
#define HEDDLE_REAL(type, P, tiny, decimal, signaling) template <> struct numeric_limits<type> { \
  typedef type T; \
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false, \
      is_exact = false, has_infinity = true, has_quiet_NaN = true, has_signaling_NaN = true, \
      has_denorm_loss = false, is_iec559 = true, is_bounded = true, is_modulo = false, \
      traps = false, tinyness_before = false; \
  static constexpr int radix = 2, digits = P##_MANT_DIG, digits10 = P##_DIG, \
      max_digits10 = decimal, min_exponent = P##_MIN_EXP, min_exponent10 = P##_MIN_10_EXP, \
      max_exponent = P##_MAX_EXP, max_exponent10 = P##_MAX_10_EXP; \
  static constexpr float_round_style round_style = round_to_nearest; \
  static constexpr float_denorm_style has_denorm = denorm_present; \
  HEDDLE_VALUE(max, P##_MAX) HEDDLE_VALUE(min, P##_MIN) HEDDLE_VALUE(lowest, -P##_MAX) \
  HEDDLE_VALUE(epsilon, P##_EPSILON) HEDDLE_VALUE(round_error, T(0.5)) \
  HEDDLE_VALUE(infinity, T(__INFINITY__)) HEDDLE_VALUE(quiet_NaN, T(__NAN__)) \
  HEDDLE_VALUE(denorm_min, tiny) \
  __device__ static T signaling_NaN() noexcept { return signaling; } };

HEDDLE_INTEGER(bool, 1) HEDDLE_INTEGER(char, 8) HEDDLE_INTEGER(signed char, 8)
HEDDLE_INTEGER(unsigned char, 8) HEDDLE_INTEGER(char16_t, 16) HEDDLE_INTEGER(char32_t, 32)
HEDDLE_INTEGER(wchar_t, 32) HEDDLE_INTEGER(short, 16) HEDDLE_INTEGER(unsigned short, 16)
HEDDLE_INTEGER(int, 32) HEDDLE_INTEGER(unsigned, 32) HEDDLE_INTEGER(long, 64)
HEDDLE_INTEGER(unsigned long, 64) HEDDLE_INTEGER(long long, 64)
HEDDLE_INTEGER(unsigned long long, 64)
HEDDLE_REAL(float, FLT, 1.40129846e-45f, 9, __int_as_float(0x7fa00000))
HEDDLE_REAL(double, DBL, 4.9406564584124654e-324, 17, __longlong_as_double(0x7ff4000000000000))
#undef HEDDLE_REAL
#undef HEDDLE_INTEGER
#undef HEDDLE_VALUE
}
)cuda";

}  // namespace heddle::nvrtc
