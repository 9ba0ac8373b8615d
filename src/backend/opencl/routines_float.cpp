#include "backend/opencl/routines.hpp"

namespace heddle::opencl {

// Those that work on bits give the same on a device that flushes subnormals.
const std::string_view float_routines = R"(
static bool isa_is_nan_$(bits_$ a) { return (a & (sign_$ - 1)) > infinity_$; }

static bool isa_is_subnormal_$(bits_$ a) {
  return ((a & infinity_$) == 0) & ((a & (sign_$ - 1)) != 0);
}

static bits_$ isa_flush_$(bits_$ a) { return (a & infinity_$) == 0 ? a & sign_$ : a; }

static bits_$ isa_saturate_$(bits_$ a) { return a > infinity_$ ? 0 : a > one_$ ? one_$ : a; }

static bits_$ isa_rectify_$(bits_$ a) {
  return isa_is_nan_$(a) ? sign_$ - 1 : a & sign_$ ? 0 : a;
}

static bits_$ isa_make_finite_$(bits_$ a) { return a - ((a & (sign_$ - 1)) == infinity_$); }

// Rises with the number. Both zeros have the same.
static bits_$ isa_rank_$(bits_$ a) { return a & sign_$ ? sign_$ - (a & (sign_$ - 1)) : sign_$ + a; }

static bits_$ isa_extreme_$(bits_$ a, bits_$ b, bool is_min, bool keeps_nan) {
  const bool a_is_less = (a | b) & sign_$ ? a > b : a < b;
  const bits_$ chosen = isa_is_nan_$(a) ? b : isa_is_nan_$(b) | (a_is_less == is_min) ? a : b;
  return keeps_nan & (isa_is_nan_$(a) | isa_is_nan_$(b)) ? sign_$ - 1 : chosen;
}

static bits_$ isa_extreme_magnitude_$(bits_$ a, bits_$ b, bool is_min, bool keeps_nan) {
  const bits_$ magnitude = isa_extreme_$(a & (sign_$ - 1), b & (sign_$ - 1), is_min, keeps_nan);
  return isa_is_nan_$(magnitude) ? magnitude : magnitude | ((a ^ b) & sign_$);
}

static uint isa_widen_f16(uint a) {
  const uint magnitude = a & 0x7fff;
  const uint normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000U : 0x38000000U);
  const uint wide = magnitude >= 0x400 ? normal : as_uint((float)(int)magnitude * 0x1p-24f);
  return magnitude > 0x7c00 ? 0x7fffffffU : wide | (a & 0x8000) << 16;
}

static uint isa_widen_bf16(uint a) { return a << 16; }

// To nearest. The sum with a half leaves a subnormal's bits at the end of a float.
static uint isa_narrow_f16(uint a) {
  const uint magnitude = a & 0x7fffffffU;
  const uint normal = (magnitude - 0x38000000U + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint subnormal = as_uint(as_float(magnitude) + 0.5f) - 0x3f000000U;
  const uint narrow = magnitude < 0x38800000U ? subnormal : normal > 0x7c00 ? 0x7c00 : normal;
  return magnitude > 0x7f800000U ? 0x7fff : narrow | (a >> 16 & 0x8000);
}

static uint isa_narrow_bf16(uint a) {
  return (a & 0x7fffffffU) > 0x7f800000U ? 0x7fff : (a + 0x7fff + (a >> 16 & 1)) >> 16;
}

// The product is exact. An inexact sum is made odd, so that rounding it again is right.
static uint isa_fma_f16(uint a, uint b, uint c) {
  const float product = as_float(isa_widen_f16(a)) * as_float(isa_widen_f16(b));
  const float addend = as_float(isa_widen_f16(c));
  const float sum = product + addend, part = sum - product;
  const float error = (product - (sum - part)) + (addend - part);
  const uint bits = as_uint(sum), is_beyond = (bits ^ as_uint(error)) >> 31;
  return isa_narrow_f16((error < 0) | (error > 0) ? (bits - is_beyond) | 1 : bits);
}

// Rounded up, or else toward zero. It needs f64, and subnormal floats.
static uint isa_directed_fma(uint a, uint b, uint c, bool is_up) {
  const double product = (double)as_float(a) * as_float(b), addend = as_float(c);
  const double sum = product + addend, part = sum - product;
  const double error = (product - (sum - part)) + (addend - part);
  const float near = (float)sum;
  const double rest = (sum - near) + error;
  const uint bits = as_uint(near);
  const bool is_negative = bits >> 31;
  if (is_up) return rest > 0 ? (is_negative ? bits - 1 : bits + 1) : bits;
  return bits - (is_negative ? rest > 0 : rest < 0);
}

// A double has digits enough that to round twice does no harm. The scaling keeps the compiler from
// going back to its own, less exact, operation on floats.
static uint isa_div_in_f64(uint a, uint b) {
  return as_uint((float)(2 * (double)as_float(a) / (double)as_float(b) * 0.5));
}

static uint isa_sqrt_in_f64(uint a) { return as_uint((float)(sqrt(4 * (double)as_float(a)) * 0.5)); }

// The ISA has the reciprocal of a huge divisor flushed to zero.
static uint isa_limit_quotient(uint a, uint b, uint quotient) {
  const bool is_huge = (b & 0x7fffffffU) - 0x7e800001U < 0x01000000U;
  return is_huge ? as_uint(as_float(a) * as_float(b & 0x80000000U)) : quotient;
}

// OpenCL lets its result stop short of 1, even for an infinity.
static uint isa_limit_tanh(uint a, uint result) {
  return fabs(as_float(a)) > 10 ? (a & 0x80000000U) | 0x3f800000U : result;
}

static ulong isa_upper_word(ulong a) {
  return isa_is_nan_f64(a) ? 0x7fffffff00000000UL : a & 0xffffffff00000000UL;
}

// What follows is for a device that flushes subnormal floats. `result` is what it has given.
static bool isa_may_have_flushed(uint a, uint b, uint c, uint result) {
  const bool is_tiny = (result & 0x7fffffffU) <= 0x00800000U;
  return isa_is_subnormal_f32(a) | isa_is_subnormal_f32(b) | isa_is_subnormal_f32(c) |
         (is_tiny & (a << 1 != 0) & (b << 1 != 0));
}

static uint isa_mend_fma(uint a, uint b, uint c, uint result) {
  return isa_may_have_flushed(a, b, c, result) ? isa_soft_fma_f32(a, b, c, nearest_even) : result;
}

static uint isa_mend_div(uint a, uint b, uint result) {
  return isa_may_have_flushed(a, b, 0, result) ? isa_soft_div_f32(a, b, nearest_even) : result;
}

static uint isa_mend_sqrt(uint a, uint result) {
  return isa_is_subnormal_f32(a) ? isa_soft_sqrt_f32(a, nearest_even) : result;
}

// A subnormal, times two to the power 24.
static float isa_magnify(uint a) {
  return as_float(as_uint((float)(int)(a & 0x7fffff) * 0x1p-125f) | (a & 0x80000000U));
}

static uint isa_mend_rsqrt(uint a, uint result) {
  return isa_is_subnormal_f32(a) ? as_uint(rsqrt(isa_magnify(a)) * 0x1p12f) : result;
}

static uint isa_mend_log2(uint a, uint result) {
  return isa_is_subnormal_f32(a) ? as_uint(log2(isa_magnify(a)) - 24) : result;
}

static uint isa_mend_exp2(uint a, uint result) {
  return as_float(a) < -126 ? (uint)rint(exp2(as_float(a) + 149)) : result;
}

static uint isa_mend_sin(uint a, uint result) { return isa_is_subnormal_f32(a) ? a : result; }

static uint isa_mend_tanh(uint a, uint result) { return isa_mend_sin(a, result); }

// Gives a number that rounds to the same integer in any mode.
static uint isa_make_normal(uint a) { return isa_is_subnormal_f32(a) ? a | 0x00800000U : a; }
)";

}  // namespace heddle::opencl
