#include "backend/opencl/routines.hpp"

namespace heddle::opencl {

// Floating point in integers alone, for any format and rounding. Where a significand is inexact,
// its lowest bit is set, and lies at least two places below the result's.
const std::string_view soft_float_routines = R"(
typedef struct isa_number {
  bool is_negative, is_infinite, is_nan;
  ulong significand;
  int exponent;
} isa_number;

typedef enum isa_rounding { nearest_even, nearest_away, toward_zero, downward, upward } isa_rounding;

static isa_number isa_finite(bool is_negative, ulong significand, int exponent) {
  const isa_number number = {is_negative, false, false, significand, exponent};
  return number;
}

static isa_number isa_integer(long a) { return isa_finite(a < 0, a < 0 ? 0 - (ulong)a : a, 0); }

// The significand is 0, or its highest bit is number 62.
static isa_number isa_decode_$(bits_$ a) {
  const ulong magnitude = a & (sign_$ - 1);
  const int field = max((int)(magnitude >> fraction_$), 1);
  const ulong significand = magnitude - ((ulong)(field - 1) << fraction_$);
  const int shift = (int)clz(significand) - 1;
  const isa_number number = {(a & sign_$) != 0, magnitude == infinity_$, magnitude > infinity_$,
                             significand << shift, field - bias_$ - fraction_$ - shift};
  return number;
}

// `rest` is what lies below the last place, from its highest bit down.
static bool isa_rounds_away(isa_rounding mode, bool is_negative, bool is_odd, ulong rest) {
  if (mode == nearest_even) return (rest | is_odd) > 1UL << 63;
  if (mode == nearest_away) return rest >> 63;
  return rest != 0 && mode == (is_negative ? downward : upward);
}

static bits_$ isa_encode_$(isa_number number, isa_rounding mode) {
  const bits_$ minus = number.is_negative ? sign_$ : 0;
  if (number.is_nan) return sign_$ - 1;
  if (number.is_infinite) return minus | infinity_$;
  if (number.significand == 0) return minus;
  const int zeros = clz(number.significand), field = number.exponent + 63 - zeros + bias_$;
  if (field > 2 * bias_$)
    return minus | (infinity_$ - !isa_rounds_away(mode, number.is_negative, true, ~0UL));
  const ulong all = number.significand << zeros;
  const int dropped = 63 - fraction_$ + max(1 - field, 0);
  const ulong kept = dropped < 64 ? all >> dropped : 0;
  const ulong rest = dropped <= 64 ? all << (64 - dropped) : 1;
  return minus | (((ulong)max(field - 1, 0) << fraction_$) + kept +
                  isa_rounds_away(mode, number.is_negative, kept & 1, rest));
}

// To nearest, and never beyond the largest finite number. `number` is as it was decoded.
static uint isa_encode_quarter(isa_number number, bool is_e4m3, bool rectifies) {
  if (number.is_nan) return 0x7f;
  if (number.is_negative && rectifies) return 0;
  const int fraction = is_e4m3 ? 3 : 2, bias = is_e4m3 ? 7 : 15;
  const int field = number.exponent + 62 + bias, dropped = 62 - fraction + max(1 - field, 0);
  const ulong kept = dropped < 64 ? number.significand >> dropped : 0;
  const ulong rest = dropped < 64 ? number.significand << (64 - dropped) : 0;
  const uint magnitude = (max(field - 1, 0) << fraction) + kept +
                         isa_rounds_away(nearest_even, false, kept & 1, rest);
  return (number.is_negative ? 0x80 : 0) | min(magnitude, is_e4m3 ? 0x7eU : 0x7bU);
}

// Gives an f16.
static uint isa_widen_quarter(uint a, bool is_e4m3) {
  const uint magnitude = a & 0x7f;
  if (magnitude > (is_e4m3 ? 0x7e : 0x7c)) return 0x7fff;
  if (!is_e4m3) return (a & 0xff) << 8;
  const int field = max((int)magnitude >> 3, 1);
  return isa_encode_f16(isa_finite(a & 0x80, magnitude - 8 * (field - 1), field - 10), nearest_even);
}

typedef struct isa_wide {
  ulong high, low;
} isa_wide;

static isa_wide isa_shift_down(isa_wide a, int count) {
  if (count >= 64) {
    a.low = a.high | (a.low != 0);
    a.high = 0;
    count = min(count - 64, 63);
  }
  if (count == 0) return a;
  const isa_wide shifted = {
      a.high >> count, a.high << (64 - count) | a.low >> count | (a.low << (64 - count) != 0)};
  return shifted;
}

// Of finite numbers, where the product is not zero.
static isa_number isa_multiply_add(isa_number x, isa_number y, isa_number z, isa_rounding mode) {
  const bool is_negative = x.is_negative != y.is_negative;
  const int own = x.exponent + y.exponent, other = z.significand != 0 ? z.exponent - 63 : own;
  const int exponent = max(own, other);
  const isa_wide product = {mul_hi(x.significand, y.significand), x.significand * y.significand};
  const isa_wide addend = {z.significand >> 1, 0};
  const isa_wide p = isa_shift_down(product, exponent - own);
  const isa_wide q = isa_shift_down(addend, exponent - other);
  const bool p_is_less = p.high != q.high ? p.high < q.high : p.low < q.low;
  const isa_wide large = p_is_less ? q : p, small = p_is_less ? p : q;
  isa_wide sum = {large.high - small.high - (large.low < small.low), large.low - small.low};
  if (is_negative == z.is_negative) {
    sum.low = p.low + q.low;
    sum.high = p.high + q.high + (sum.low < p.low);
  }
  if ((sum.high | sum.low) == 0) return isa_finite(mode == downward, 0, 0);
  const int excess = 64 - (int)clz(sum.high);
  return isa_finite(p_is_less ? z.is_negative : is_negative, isa_shift_down(sum, excess).low,
                    exponent + excess);
}

static bits_$ isa_soft_fma_$(bits_$ a, bits_$ b, bits_$ c, isa_rounding mode) {
  const isa_number x = isa_decode_$(a), y = isa_decode_$(b), z = isa_decode_$(c);
  const bits_$ minus = (a ^ b) & sign_$;
  const bool is_zero = x.significand == 0 || y.significand == 0, opposes = minus != (c & sign_$);
  if (x.is_nan || y.is_nan || z.is_nan) return sign_$ - 1;
  if (x.is_infinite || y.is_infinite)
    return is_zero || (z.is_infinite && opposes) ? sign_$ - 1 : minus | infinity_$;
  if (is_zero && z.significand == 0 && opposes) return mode == downward ? sign_$ : 0;
  if (is_zero || z.is_infinite) return c;
  return isa_encode_$(isa_multiply_add(x, y, z, mode), mode);
}

static bits_$ isa_soft_div_$(bits_$ a, bits_$ b, isa_rounding mode) {
  const isa_number x = isa_decode_$(a), y = isa_decode_$(b);
  const bits_$ minus = (a ^ b) & sign_$;
  if (x.is_nan || y.is_nan || (x.is_infinite && y.is_infinite) ||
      (x.significand | y.significand) == 0)
    return sign_$ - 1;
  if (x.is_infinite || y.significand == 0) return minus | infinity_$;
  if (y.is_infinite) return minus;
  const int digits = fraction_$ + 4;
  ulong quotient = 0, rest = x.significand;
  for (int i = 0; i < digits; ++i) {
    const bool fits = rest >= y.significand;
    quotient = quotient << 1 | fits;
    rest = (fits ? rest - y.significand : rest) << 1;
  }
  return isa_encode_$(
      isa_finite(minus != 0, quotient << 1 | (rest != 0), x.exponent - y.exponent - digits), mode);
}

static bits_$ isa_soft_sqrt_$(bits_$ a, isa_rounding mode) {
  const isa_number x = isa_decode_$(a);
  if (x.significand == 0 || a == infinity_$) return a;
  if (x.is_nan || x.is_negative) return sign_$ - 1;
  const int digits = fraction_$ + 4, odd = x.exponent & 1;
  ulong root = 0, rest = 0, unread = x.significand << odd;
  for (int i = 0; i < digits; ++i, unread <<= 2) {
    rest = rest << 2 | unread >> 62;
    const bool fits = rest > root << 2;
    rest -= fits ? root << 2 | 1 : 0;
    root = root << 1 | fits;
  }
  return isa_encode_$(
      isa_finite(false, root << 1 | (rest != 0), (x.exponent - odd) / 2 + 31 - digits), mode);
}
)";

}  // namespace heddle::opencl
