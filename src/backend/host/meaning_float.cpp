#include <bit>
#include <cfenv>
#include <cmath>

#include <type_traits>

#include "backend/host/meaning.hpp"
#include "base/fail.hpp"

namespace heddle::host {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Opcode;

template <class F>
using Word = std::conditional_t<sizeof(F) == 4, std::uint32_t, std::uint64_t>;

template <class F>
constexpr FloatFormat format = sizeof(F) == 4 ? f32_format : f64_format;

template <class F>
F from_bits(Bits bits) {
  return std::bit_cast<F>(static_cast<Word<F>>(bits));
}

template <class F>
bool compare(const Form& form, F a, F b) {
  using enum Modifier;
  if (std::isunordered(a, b)) {
    return form.has(equ) || form.has(neu) || form.has(ltu) || form.has(leu) || form.has(gtu) ||
           form.has(geu) || form.has(nan);
  }
  if (form.has(eq) || form.has(equ)) return a == b;
  if (form.has(ne) || form.has(neu)) return a != b;
  if (form.has(lt) || form.has(ltu)) return a < b;
  if (form.has(le) || form.has(leu)) return a <= b;
  if (form.has(gt) || form.has(gtu)) return a > b;
  if (form.has(ge) || form.has(geu)) return a >= b;
  return form.has(num);
}

template <class F>
bool classify(const Form& form, F a) {
  using enum Modifier;
  if (form.has(finite)) return std::isfinite(a);
  if (form.has(infinite)) return std::isinf(a);
  if (form.has(number)) return !std::isnan(a);
  if (form.has(notanumber)) return std::isnan(a);
  // The ISA counts zeros as normal.
  if (form.has(normal)) return std::isnormal(a) || a == 0;
  return std::fpclassify(a) == FP_SUBNORMAL;
}

template <class F>
F extreme(const Form& form, F a, F b) {
  if (std::isunordered(a, b)) {
    if (form.has(Modifier::keep_nan)) return from_bits<F>(format<F>.canonical_nan());
    return std::isnan(a) ? b : a;
  }
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return a_is_less == (form.opcode() == Opcode::min) ? a : b;
}

template <class F>
F extreme_magnitude(const Form& form, F a, F b) {
  const F magnitude = extreme(form, std::fabs(a), std::fabs(b));
  return std::isnan(magnitude) || std::signbit(a) == std::signbit(b) ? magnitude : -magnitude;
}

/// `.approx` on f64 works on the upper word alone.
double upper_word(double value) {
  if (std::isnan(value)) return from_bits<double>(0x7fffffff00000000);
  return from_bits<double>(std::bit_cast<Bits>(value) & ~low_bits(32));
}

template <class F>
F arithmetic(const Form& form, F a, F b, F c) {
  const bool gross = sizeof(F) == 8 && form.has(Modifier::approx) && form.has(Modifier::ftz);
  const double x = a;
  switch (form.opcode()) {
    case Opcode::add: return a + b;
    case Opcode::sub: return a - b;
    case Opcode::mul: return a * b;
    case Opcode::mad:
    case Opcode::fma: return std::fma(a, b, c);
    case Opcode::div:
      // The ISA has the reciprocal of such a divisor flushed to zero.
      if (form.has(Modifier::approx) && std::fabs(b) > 0x1p126f) return a * std::copysign(F{0}, b);
      return a / b;
    case Opcode::neg: return -a;
    case Opcode::abs: return std::fabs(a);
    case Opcode::min:
    case Opcode::max:
      return form.has(Modifier::xorsign) ? extreme_magnitude(form, a, b) : extreme(form, a, b);
    case Opcode::copysign: return std::copysign(b, a);
    case Opcode::rcp: return gross ? static_cast<F>(upper_word(1 / upper_word(x))) : 1 / a;
    case Opcode::sqrt: return std::sqrt(a);
    case Opcode::rsqrt:
      return static_cast<F>(gross ? upper_word(1 / std::sqrt(upper_word(x))) : 1 / std::sqrt(x));
    case Opcode::sin: return static_cast<F>(std::sin(x));
    case Opcode::cos: return static_cast<F>(std::cos(x));
    case Opcode::lg2: return static_cast<F>(std::log2(x));
    case Opcode::ex2: return static_cast<F>(std::exp2(x));
    case Opcode::tanh: return static_cast<F>(std::tanh(x));
    default: fail_internally(form.to_string() + " has no meaning");
  }
}

template <class F>
F rounded_arithmetic(const Form& form, RoundingMode rounding, F a, F b, F c) {
  if (rounding == RoundingMode::nearest_even) return arithmetic(form, a, b, c);
  // Volatile, or the compiler could move the arithmetic past the changes of mode.
  const volatile F first = a;
  const volatile F second = b;
  const volatile F third = c;
  std::fesetround(rounding == RoundingMode::toward_zero ? FE_TOWARDZERO
                  : rounding == RoundingMode::down      ? FE_DOWNWARD
                                                        : FE_UPWARD);
  const volatile F result = arithmetic<F>(form, first, second, third);
  std::fesetround(FE_TONEAREST);
  return result;
}

template <class F>
F limit(const Form& form, F value) {
  if (form.has(Modifier::sat)) return value > 0 ? std::min(value, F{1}) : F{0};
  return form.has(Modifier::relu) && std::signbit(value) && !std::isnan(value) ? F{0} : value;
}

template <class F>
Bits compute(const Form& form, Bits a, Bits b, Bits c, Bits) {
  const auto flush = [&](Bits bits) {
    return form.has(Modifier::ftz) ? flush_subnormal(bits, format<F>) : bits;
  };
  const F x = from_bits<F>(flush(a));
  const F y = from_bits<F>(flush(b));
  if (form.opcode() == Opcode::setp) return compare(form, x, y) ? 1 : 0;
  if (form.opcode() == Opcode::testp) return classify(form, x) ? 1 : 0;
  const F result = rounded_arithmetic(form, rounding_of(form), x, y, from_bits<F>(flush(c)));
  return flush(std::bit_cast<Word<F>>(limit(form, result)));
}

/// In double precision. An inexact sum is made odd, so that rounding it again is right.
Bits compute_half(const Form& form, Bits a, Bits b, Bits c, Bits) {
  const FloatFormat half = format_of(form.type());
  const auto flush = [&](Bits bits) {
    return form.has(Modifier::ftz) ? flush_subnormal(bits, half) : bits;
  };
  // `.xorsign` reads the sign of a NaN too.
  const auto decode = [&](Bits bits) {
    return std::copysign(half.decode(flush(bits)), (bits & half.sign_bit()) != 0 ? -1.0 : 1.0);
  };
  const double x = decode(a);
  const double y = decode(b);
  const double z = decode(c);
  if (form.opcode() == Opcode::setp) return compare(form, x, y) ? 1 : 0;
  double result = arithmetic(form, x, y, z);
  if (form.opcode() == Opcode::fma && std::isfinite(result)) {
    const double below = rounded_arithmetic(form, RoundingMode::down, x, y, z);
    const double above = rounded_arithmetic(form, RoundingMode::up, x, y, z);
    if (below != above) result = (std::bit_cast<Bits>(below) & 1) != 0 ? below : above;
  }
  return flush(half.encode(limit(form, result)));
}

Bits compute_pair(const Form& form, Bits a, Bits b, Bits c, Bits) {
  constexpr Bits low = low_bits(16);
  return compute_half(form, a >> 16, b >> 16, c >> 16, 0) << 16 |
         compute_half(form, a & low, b & low, c & low, 0);
}

}  // namespace

Meaning float_meaning(ptx::Type type) {
  if (type == ptx::Type::f32) return compute<float>;
  if (type == ptx::Type::f64) return compute<double>;
  return bits_of(type) == 16 ? compute_half : compute_pair;
}

}  // namespace heddle::host
