#include "base/float_format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace heddle {
namespace {

int bias_of(const FloatFormat& format) { return (1 << (format.exponent_bits - 1)) - 1; }

/// Whether the magnitude goes up, given the first bit that is dropped and whether more follow.
bool rounds_away(RoundingMode rounding, bool negative, bool odd, bool half, bool sticky) {
  switch (rounding) {
    case RoundingMode::nearest_even: return half && (sticky || odd);
    case RoundingMode::nearest_away: return half;
    case RoundingMode::down: return negative && (half || sticky);
    case RoundingMode::up: return !negative && (half || sticky);
    case RoundingMode::toward_zero: break;
  }
  return false;
}

}  // namespace

double FloatFormat::decode(std::uint64_t bits) const {
  const std::uint64_t magnitude = bits & canonical_nan();
  if (magnitude > infinity()) return std::numeric_limits<double>::quiet_NaN();
  double value = std::numeric_limits<double>::infinity();
  if (magnitude < infinity()) {
    const int field = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const std::uint64_t significand =
        magnitude - (static_cast<std::uint64_t>(field - 1) << fraction_bits);
    value = std::ldexp(static_cast<double>(significand), field - bias_of(*this) - fraction_bits);
  }
  return (bits & sign_bit()) != 0 ? -value : value;
}

std::uint64_t FloatFormat::encode(double value, RoundingMode rounding) const {
  if (std::isnan(value)) return canonical_nan();
  const bool negative = std::signbit(value);
  if (std::isinf(value)) return infinity() | (negative ? sign_bit() : 0);
  const std::uint64_t magnitude = std::bit_cast<std::uint64_t>(std::fabs(value));
  const int field = std::max(static_cast<int>(magnitude >> 52), 1);
  return encode(negative, magnitude - (static_cast<std::uint64_t>(field - 1) << 52), field - 1075,
                rounding);
}

std::uint64_t FloatFormat::encode(bool negative, std::uint64_t significand, int exponent,
                                  RoundingMode rounding) const {
  const std::uint64_t sign = negative ? sign_bit() : 0;
  if (significand == 0) return sign;
  const int leading = exponent + 63 - std::countl_zero(significand);
  if (leading > bias_of(*this)) {
    return sign | (infinity() - (rounds_away(rounding, negative, true, true, true) ? 0 : 1));
  }

  const int field = std::max(leading + bias_of(*this), 1);
  const int dropped = field - bias_of(*this) - fraction_bits - exponent;
  std::uint64_t kept = 0;
  if (dropped <= 0) {
    kept = significand << -dropped;
  } else {
    kept = dropped < 64 ? significand >> dropped : 0;
    const std::uint64_t half_bit = dropped <= 64 ? std::uint64_t{1} << (dropped - 1) : 0;
    const bool sticky = (significand & (half_bit - 1)) != 0;
    if (rounds_away(rounding, negative, (kept & 1) != 0, (significand & half_bit) != 0, sticky))
      ++kept;
  }
  // The leading one of `kept`, and any carry from rounding, add themselves to the exponent.
  return sign | ((static_cast<std::uint64_t>(field - 1) << fraction_bits) + kept);
}

}  // namespace heddle
