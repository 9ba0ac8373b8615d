#include <algorithm>
#include <cmath>

#include "backend/host/meaning.hpp"

namespace heddle::host {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Type;

bool is_signed(Type type) { return kind_of(type) == ptx::TypeKind::signed_integer; }
bool is_floating(Type type) { return kind_of(type) == ptx::TypeKind::floating; }

struct Integer {
  bool negative;
  Bits magnitude;
};

Integer read_integer(Bits bits, Type type) {
  const std::int64_t value = sign_extend(bits, bits_of(type));
  if (is_signed(type) && value < 0) return {true, 0 - static_cast<Bits>(value)};
  return {false, bits};
}

Bits write_integer(Integer value, Type type, bool saturate) {
  const int bits = bits_of(type);
  if (saturate) {
    const Bits most_negative = is_signed(type) ? Bits{1} << (bits - 1) : 0;
    const Bits most_positive = low_bits(is_signed(type) ? bits - 1 : bits);
    value.magnitude = std::min(value.magnitude, value.negative ? most_negative : most_positive);
  }
  return (value.negative ? 0 - value.magnitude : value.magnitude) & low_bits(bits);
}

double round_to_integer(double value, RoundingMode rounding) {
  switch (rounding) {
    case RoundingMode::toward_zero: return std::trunc(value);
    case RoundingMode::down: return std::floor(value);
    case RoundingMode::up: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

Bits float_to_integer(double value, Type to, Type from) {
  if (std::isnan(value)) {
    return from == Type::f64 || bits_of(to) == 64 ? Bits{1} << (bits_of(to) - 1) : 0;
  }
  const double magnitude = std::fabs(value);
  return write_integer({value < 0, magnitude < 0x1p64 ? static_cast<Bits>(magnitude) : ~Bits{0}},
                       to, true);
}

Bits limit_float(const Form& form, Bits bits) {
  const FloatFormat format = format_of(form.type());
  const Bits magnitude = bits & format.canonical_nan();
  const bool is_nan = magnitude > format.infinity();
  if (form.has(Modifier::sat)) {
    bits = is_nan || bits != magnitude ? 0 : std::min(bits, format.encode(1.0));
  }
  if (form.has(Modifier::satfinite) && magnitude == format.infinity()) --bits;
  if (form.has(Modifier::relu) && !is_nan && (bits & format.sign_bit()) != 0) bits = 0;
  if (form.has(Modifier::ftz) && form.type() == Type::f32) bits = flush_subnormal(bits, format);
  return form.type() == Type::tf32 ? bits << 13 : bits;
}

Bits convert_one(const Form& form, Bits bits) {
  const Type to = form.type();
  const Type from = form.second_type();
  const RoundingMode rounding = rounding_of(form);
  if (!is_floating(from)) {
    const Integer value = read_integer(bits, from);
    if (!is_floating(to)) return write_integer(value, to, form.has(Modifier::sat));
    return limit_float(form, format_of(to).encode(value.negative, value.magnitude, 0, rounding));
  }
  if (form.has(Modifier::ftz) && from == Type::f32) bits = flush_subnormal(bits, f32_format);
  double value = format_of(from).decode(bits);
  if (rounds_to_integer(form)) value = round_to_integer(value, rounding);
  if (!is_floating(to)) return float_to_integer(value, to, from);
  return limit_float(form, format_of(to).encode(value, rounding));
}

bool is_quarter(Type type) { return type == Type::e4m3x2 || type == Type::e5m2x2; }

// e4m3 has no infinities: its top exponent is an ordinary one, apart from the one NaN.
constexpr FloatFormat e4m3_format{4, 3};
constexpr FloatFormat e5m2_format{5, 2};
constexpr Bits e4m3_doubling = Bits{1} << e4m3_format.fraction_bits;

/// To nearest, and never beyond the largest finite number.
Bits encode_quarter(const Form& form, double value) {
  if (form.has(Modifier::relu) && std::signbit(value) && !std::isnan(value)) return 0;
  if (form.type() == Type::e5m2x2) return e5m2_format.encode(std::clamp(value, -57344.0, 57344.0));
  value = std::clamp(value, -448.0, 448.0);
  return std::fabs(value) >= 128 ? e4m3_format.encode(value / 2) + e4m3_doubling
                                 : e4m3_format.encode(value);
}

}  // namespace

double decode_quarter(Type type, Bits bits) {
  if (type == Type::e5m2x2) return e5m2_format.decode(bits);
  const Bits magnitude = bits & e4m3_format.canonical_nan();
  if (magnitude < e4m3_format.infinity() || magnitude == e4m3_format.canonical_nan())
    return e4m3_format.decode(bits);
  return 2 * e4m3_format.decode(bits - e4m3_doubling);
}

Bits convert(const Form& form, Bits a, Bits b, Bits, Bits) {
  const Type from = form.second_type();
  if (is_quarter(from)) {
    const auto widen = [&](Bits bits) {
      return limit_float(form, f16_format.encode(decode_quarter(from, bits)));
    };
    return widen(a >> 8) << 16 | widen(a & 0xff);
  }
  if (is_quarter(form.type())) {
    const auto narrow = [&](Bits bits) {
      return encode_quarter(form, format_of(from).decode(bits));
    };
    return from == Type::f32 ? narrow(a) << 8 | narrow(b) : narrow(a >> 16) << 8 | narrow(a);
  }
  const bool pair = form.type() == Type::f16x2 || form.type() == Type::bf16x2;
  return pair ? convert_one(form, a) << 16 | convert_one(form, b) : convert_one(form, a);
}

}  // namespace heddle::host
