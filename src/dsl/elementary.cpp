// exp, log, sin, cos, tanh, erf, erfc and pow. They use only correctly rounded instructions, so all
// devices agree, and selections in place of branches, so gangs stay whole.

#include <limits>
#include <numbers>

#include "base/fail.hpp"
#include "dsl/coefficients.hpp"
#include "dsl/tracer.hpp"
#include "heddle/dsl/bits.hpp"
#include "heddle/dsl/control.hpp"
#include "heddle/dsl/math.hpp"
#include "heddle/dsl/module_data.hpp"

namespace heddle::detail {
namespace {

using std::int64_t;
using std::uint64_t;

/// `quarters` times π/2, plus `rest`. Only the two low bits of `quarters` count.
template <class T>
struct Angle {
  Val<unsigned> quarters;
  Val<T> rest;
};

/// `quarters` plus a signed part of one, of which `fraction` has 62 bits and `low` the next 64.
struct LongAngle {
  Val<unsigned> quarters;
  Val<uint64_t> fraction, low;
};

/// Payne and Hanek's reduction, for the bits of a double from 2¹⁶ up. The significand is multiplied
/// by those 192 bits of 2/π that leave two bits before the point. No double comes closer than 2⁻⁶²
/// to a whole number there, so the 126 bits after the point are enough.
LongAngle reduce_huge_bits(const Val<uint64_t>& bits) {
  const Val significand = insert_bits(bits, 52, 12, 1);
  const Val first_bit = cast<int>(bits >> 52) - (1075 - 62);
  const Ptr words = constant_table(two_over_pi_bits) + (first_bit >> 6);
  const Val shift = first_bit & 63;
  const auto window = [&](int i) {
    const Val upper = words[i] << shift;
    return upper | (words[i + 1] >> (64 - shift));
  };
  const Val middle = window(1);
  const Val addend = multiply_high(significand, window(2));
  const Val low = significand * middle + addend;
  const Val carried = multiply_high(significand, middle) + cast<uint64_t>(low < addend);
  const Val high = significand * window(0) + carried;

  const Val quarters = (high + (uint64_t{1} << 61)) >> 62;
  return {cast<unsigned>(quarters), high - (quarters << 62), low};
}

Angle<double> reduce_huge_angle(const Val<double>& x) {
  const auto [quarters, fraction, low] = reduce_huge_bits(bit_cast<uint64_t>(x));
  // Three pieces that doubles hold exactly.
  const Val first = cast<double>(cast<int64_t>(fraction) >> 11) * 0x1p-51;
  const Val second = cast<double>(insert_bits(low >> 22, 42, 11, fraction)) * 0x1p-104;
  const Val third = cast<double>(extract_bits(low, 0, 22)) * 0x1p-126;
  const Val sum = first + second;
  const Val error = (first - sum) + second + third;
  const auto& half_pi = Coefficients<double>::half_pi;
  return {quarters, fma(sum, half_pi[0], fma(sum, half_pi[1], error * half_pi[0]))};
}

/// Without f64, which a device may lack. No float comes closer than 2⁻³⁰ to a whole number of
/// quarters, so the first 62 bits are enough.
Angle<float> reduce_huge_angle(const Val<float>& x) {
  constexpr uint64_t wider_bias = uint64_t{1023 - 127} << 52;
  const LongAngle angle =
      reduce_huge_bits((cast<uint64_t>(bit_cast<unsigned>(x)) << 29) + wider_bias);
  const Val fraction = cast<int64_t>(angle.fraction);
  const Val first = cast<float>(fraction);
  const Val second = cast<float>(fraction - cast<int64_t>(first));
  const auto& half_pi = Coefficients<float>::half_pi;
  return {angle.quarters,
          fma(first, half_pi[0], fma(first, half_pi[1], second * half_pi[0])) * 0x1p-62f};
}

template <class T>
struct Elementary {
  using V = Val<T>;
  using C = Coefficients<T>;
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, uint64_t>;

  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr T infinity = Limits::infinity();
  /// Adding this rounds to a whole number, and leaves that number in the low bits.
  static constexpr T rounder = T{1.5} / Limits::epsilon();

  /// A number of twice the precision.
  struct Long {
    V high, low;
  };

  /// Exact, where `a` is zero or no smaller than `b`.
  static Long sum(const V& a, const V& b) {
    const V high = a + b;
    return {high, (a - high) + b};
  }

  static Long product(const V& a, const V& b) {
    const V high = a * b;
    return {high, fma(a, b, -high)};
  }

  static V polynomial(const V& x, std::span<const T> coefficients) {
    if (coefficients.size() == 1) return coefficients.front();
    return fma(polynomial(x, coefficients.subspan(1)), x, coefficients.front());
  }

  /// e^x is (1 + `excess`) times 2^n, where n is in the low bits of `exponent`.
  struct Power {
    V excess;
    Val<Bits> exponent;
  };

  static Power split_power(const V& x, const std::optional<V>& low = {}) {
    const V rounded = fma(x, std::numbers::log2e_v<T>, rounder);
    const V n = rounded - rounder;
    const V rough = fma(n, -C::ln_two[0], x);
    const V r = low ? rough + fma(n, -C::ln_two[1], *low) : fma(n, -C::ln_two[1], rough);
    return {fma(polynomial(r, C::exp) * r, r, r), bit_cast<Bits>(rounded)};
  }

  static V two_to(const Val<Bits>& exponent) {
    return bit_cast<T>((exponent << fraction_bits) + std::bit_cast<Bits>(T{1}));
  }

  /// In two steps, so that a result can be subnormal or overflow, and is rounded once.
  static V scale(const V& x, const Val<Bits>& exponent) {
    const Val half = exponent >> 1;
    const V halfway = x * two_to(half);
    return halfway * two_to(exponent - half);
  }

  static V exp(const V& x, const std::optional<V>& low = {}) {
    // Lanes whose answer is plain compute with zero, because underflow is slow on processors.
    const Val is_plain = abs(x) > C::exp_limit;
    const Power power = split_power(select(is_plain, 0, x), low);
    const V result = scale(power.excess + 1, power.exponent);
    return select(is_plain, select(x > 0, infinity, T{0}), result);
  }

  /// x is `significand` times 2^`exponent`, and the first is between √½ and √2.
  struct Parts {
    V significand, exponent;
  };

  static Parts split_number(const V& x) {
    constexpr auto root_half = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
    constexpr auto fraction_mask = (Bits{1} << fraction_bits) - 1;
    constexpr T bias = Limits::max_exponent - 1;
    const Val is_subnormal = x < Limits::min();
    const V normal = select(is_subnormal, x * (1 / Limits::epsilon()), x);
    const Val moved = bit_cast<Bits>(normal) + (std::bit_cast<Bits>(T{1}) - root_half);
    const V biased = cast<T>(cast<int>(moved >> fraction_bits));
    return {bit_cast<T>((moved & fraction_mask) + root_half),
            biased - select(is_subnormal, bias + fraction_bits, bias)};
  }

  /// `logarithm`, where `x` is positive and finite.
  static V with_ends_of_log(const V& x, const V& logarithm) {
    const V from_zero_down = select(x == 0, -infinity, Limits::quiet_NaN());
    return select(x > 0, select(x < infinity, logarithm, x), from_zero_down);
  }

  // With s = f / (2 + f), log(1 + f) is 2 atanh s, and 2s is f - sf.
  static V log(const V& x) {
    const auto [significand, exponent] = split_number(x);
    const V f = significand - 1;
    const V s = f / (significand + 1);
    const V z = s * s;
    const V small = fma(s, fma(polynomial(z, C::log), z, -f), exponent * C::ln_two[1]);
    return with_ends_of_log(x, fma(exponent, C::ln_two[0], f + small));
  }

  /// `pow` multiplies the error of its logarithm by up to the widest exponent, so here the series'
  /// first two terms have twice the precision.
  static Long long_log(const V& x) {
    const auto [significand, exponent] = split_number(x);
    const V f = significand - 1;
    const Long divisor = sum(1, significand);  // exact, as the second is below 2
    const V reciprocal = 1 / divisor.high;
    const V s = f * reciprocal;
    const V s_low = fma(-s, divisor.low, fma(-s, divisor.high, f)) * reciprocal;

    const auto [z, z_low] = product(s, s);
    const Long cube = product(z, s);
    const Long factor = sum(C::two_thirds[0], fma(polynomial(z, C::long_log), z, C::two_thirds[1]));
    const Long tail = product(cube.high, factor.high);
    const V tail_low =
        fma(fma(z_low, s, cube.low), factor.high, fma(cube.high, factor.low, tail.low));
    const V slope = fma(z, fma(z, 2, 2), 2);

    const Long series = sum(s + s, tail.high);
    const Long whole = sum(exponent * C::ln_two[0], series.high);
    const V low = fma(s_low, slope, tail_low) + series.low + whole.low;
    const Long result = sum(whole.high, fma(exponent, C::ln_two[1], low));
    return {with_ends_of_log(x, result.high), result.low};
  }

  static V pow(const V& x, const V& y) {
    const V base = abs(x);
    const Long logarithm = long_log(base);
    const Long power = product(y, logarithm.high);
    const V general = exp(power.high, fma(y, logarithm.low, power.low));
    const Val is_one = base == 1;
    const V magnitude = select(is_one | (y == 0), 1, general);

    const Val is_whole = trunc(y) == y;
    const V half = y * T{0.5};
    const V with_sign = select(is_whole & (trunc(half) != half), copysign(magnitude, x), magnitude);
    const Val is_negative = x < 0;
    const Val is_undefined = is_negative & (x > -infinity);
    return select(is_undefined & !is_whole, Limits::quiet_NaN(), with_sign);
  }

  /// `x` is not negative.
  static Angle<T> reduce_angle(const V& x) {
    const V rounded = fma(x, 2 * std::numbers::inv_pi_v<T>, rounder);
    const V n = rounded - rounder;
    Var<unsigned> quarters = cast<unsigned>(bit_cast<Bits>(rounded));
    Var<T> rest = fma(n, -C::half_pi[2], fma(n, -C::half_pi[1], fma(n, -C::half_pi[0], x)));
    when(x > C::huge_angle, [&] {
      const Angle<T> angle = reduce_huge_angle(x);
      quarters = angle.quarters;
      rest = select(x < infinity, angle.rest, Limits::quiet_NaN());
    });
    return {quarters, rest};
  }

  static V sine(const Val<unsigned>& quarters, const V& r) {
    const V z = r * r;
    const V odd = fma(polynomial(z, C::sin) * z, r, r);
    const V even = fma(polynomial(z, C::cos), z, 1);
    const V chosen = select((quarters & 1) == 0, odd, even);
    return select((quarters & 2) == 0, chosen, -chosen);
  }

  static V sin(const V& x) {
    const Angle<T> angle = reduce_angle(abs(x));
    return sine(angle.quarters, angle.rest) * copysign(1, x);
  }

  static V cos(const V& x) {
    const Angle<T> angle = reduce_angle(abs(x));
    return sine(angle.quarters + 1, angle.rest);
  }

  // With t = e^(2x) - 1, tanh x is t / (t + 2).
  static V tanh(const V& x) {
    const V a = abs(x);
    const Power power = split_power(select(a > C::tanh_limit, C::tanh_limit, a) * 2);
    const V scaled = two_to(power.exponent);
    const V t = fma(power.excess, scaled, scaled - 1);
    return copysign(t / (t + 2), x);
  }

  /// erfc of `magnitude`, or zero above `limit`.
  static V erfc_up_to(const V& magnitude, T limit) {
    const Val vanishes = magnitude > limit;
    const V a = select(vanishes, 0, magnitude);
    // One division serves two quotients, and each is then corrected by its remainder.
    const V distance = a + C::erfc_centre;
    const V growth = fma(a, 2, 1);
    const V reciprocal = 1 / (distance * growth);
    const V by_distance = reciprocal * growth;
    const V by_growth = reciprocal * distance;

    const V rough = (a - C::erfc_centre) * by_distance;
    const V q = fma(fma(-rough, a, fma(rough + 1, -C::erfc_centre, a)), by_distance, rough);
    const V p = polynomial(q, C::erfc);
    const V scaled = fma(p, by_growth, by_growth);
    const V scaled_low = (fma(scaled * -2, a, 1) - scaled + p) * by_growth;

    const Long square = product(-a, a);
    const Power power = split_power(square.high, square.low);
    const V correction = fma(scaled, power.excess, fma(scaled_low, power.excess, scaled_low));
    return select(vanishes, 0, scale(scaled + correction, power.exponent));
  }

  static V erfc(const V& x) {
    const V tail = erfc_up_to(abs(x), C::erfc_limit);
    return select(x < 0, 2 - tail, tail);
  }

  static V erf(const V& x) {
    const V a = abs(x);
    const V near_zero = fma(polynomial(a * a, C::erf), a, a);
    return copysign(select(a < 1, near_zero, 1 - erfc_up_to(a, C::erf_limit)), x);
  }

  static V evaluate(Operation operation, const std::vector<Value>& operands) {
    const V x(operands.front());
    switch (operation) {
      case Operation::exp: return exp(x);
      case Operation::log: return log(x);
      case Operation::sin: return sin(x);
      case Operation::cos: return cos(x);
      case Operation::tanh: return tanh(x);
      case Operation::erf: return erf(x);
      case Operation::erfc: return erfc(x);
      case Operation::pow: return pow(x, V(operands.back()));
      default: fail_internally("an operation is no elementary function");
    }
  }
};

}  // namespace

Value elementary(Tracer& tracer, Operation operation, const std::vector<Value>& operands) {
  const Tracer::KeptLine line(tracer);
  if (operands.front().type == ptx::Type::f32) {
    return Unwrap::handle(Elementary<float>::evaluate(operation, operands));
  }
  return Unwrap::handle(Elementary<double>::evaluate(operation, operands));
}

}  // namespace heddle::detail
