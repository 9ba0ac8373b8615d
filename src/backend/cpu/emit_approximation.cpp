#include <initializer_list>
#include <limits>
#include <numbers>

#include "backend/cpu/emit_arithmetic.hpp"
#include "base/float_format.hpp"

namespace heddle::cpu {
namespace {

using ptx::Opcode;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Adding this rounds to a whole number, and leaves it in the low bits.
constexpr double rounder = 0x1.8p23;

struct Approximations {
  IrWriter& ir;
  IrType type;

  [[nodiscard]] Ir real(double value) const { return IrWriter::real(type, value); }
  [[nodiscard]] Ir bits(const Ir& a) const { return ir.as(a, type.as_integer()); }
  [[nodiscard]] Ir times(const Ir& a, const Ir& b) const { return ir.binary("fmul", a, b); }
  [[nodiscard]] Ir is(std::string_view relation, const Ir& a, double b) const {
    return ir.compare(relation, a, real(b));
  }

  /// Both keep a NaN.
  [[nodiscard]] Ir at_most(const Ir& a, double limit) const {
    return ir.select(is("ogt", a, limit), real(limit), a);
  }
  [[nodiscard]] Ir at_least(const Ir& a, double limit) const {
    return ir.select(is("olt", a, limit), real(limit), a);
  }

  /// From the constant term up.
  [[nodiscard]] Ir polynomial(const Ir& x, std::initializer_list<double> coefficients) const {
    auto coefficient = std::rbegin(coefficients);
    Ir sum = real(*coefficient);
    while (++coefficient != std::rend(coefficients))
      sum = ir.intrinsic("fmuladd", {sum, x, real(*coefficient)});
    return sum;
  }

  /// Zero where the result would be subnormal.
  [[nodiscard]] Ir normal_exp2(const Ir& x) const {
    const Ir clamped = at_most(at_least(x, -127), 128);
    const Ir shifted = ir.binary("fadd", clamped, real(rounder));
    const Ir fraction = ir.binary("fsub", clamped, ir.binary("fsub", shifted, real(rounder)));
    // The least greatest relative error on [-0.5, 0.5], which is 2e-9.
    const Ir power = polynomial(fraction, {1, 0.693147203, 0.240226479, 0.0555033247, 0.00961843736,
                                           0.00133988744, 0.000153533618});
    const Ir scaled =
        ir.as(ir.binary("add", bits(power), ir.binary("shl", bits(shifted), 23)), type);
    return ir.select(is("oge", x, -126), scaled, at_least(x, 0));
  }

  [[nodiscard]] Ir exp2(const Ir& x) const {
    const Ir is_tiny = is("olt", x, -126);
    const Ir raised = normal_exp2(ir.select(is_tiny, ir.binary("fadd", x, real(32)), x));
    return times(raised, ir.select(is_tiny, real(0x1p-32), real(1)));
  }

  [[nodiscard]] Ir log2(const Ir& x) const {
    const Ir is_tiny = is("olt", x, 0x1p-126);
    const Ir normal = bits(ir.select(is_tiny, times(x, real(0x1p32)), x));
    // The significand is brought between the square roots of a half and of two.
    const Ir exponent =
        ir.binary("ashr", ir.binary("sub", normal, f32_format.encode(1 / std::numbers::sqrt2)), 23);
    const Ir significand = ir.as(ir.binary("sub", normal, ir.binary("shl", exponent, 23)), type);
    const Ir s = ir.binary("fdiv", ir.binary("fsub", significand, real(1)),
                           ir.binary("fadd", significand, real(1)));
    constexpr double k = 2 * std::numbers::log2e;
    const Ir whole =
        ir.binary("fsub", ir.cast("sitofp", exponent, type), ir.select(is_tiny, real(32), real(0)));
    const Ir result = ir.intrinsic(
        "fmuladd", {s, polynomial(times(s, s), {k, k / 3, k / 5, k / 7, k / 9}), whole});
    const Ir at_most_zero =
        ir.select(is("oeq", x, 0), real(-infinity), real(std::numeric_limits<double>::quiet_NaN()));
    return ir.select(is("ogt", x, 0), ir.select(is("oeq", x, infinity), x, result), at_most_zero);
  }

  /// The sine of `x` plus a number of right angles.
  [[nodiscard]] Ir sine(const Ir& x, int right_angles) const {
    constexpr double right_angle_high = 1.5703125;  // so short that its multiples are exact
    const Ir shifted = ir.intrinsic("fmuladd", {x, real(2 / std::numbers::pi), real(rounder)});
    const Ir turns = ir.binary("fsub", shifted, real(rounder));
    Ir r = ir.intrinsic("fmuladd", {turns, real(-right_angle_high), x});
    r = ir.intrinsic("fmuladd", {turns, real(right_angle_high - std::numbers::pi / 2), r});
    r = at_most(at_least(r, -1), 1);  // for angles so large that the reduction fails
    const Ir square = times(r, r);
    const Ir sin = times(r, polynomial(square, {1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880}));
    const Ir cos = polynomial(square, {1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320});
    const Ir quadrant = ir.binary("add", bits(shifted), right_angles);
    const Ir value = ir.select(ir.compare("eq", ir.binary("and", quadrant, 1), 0), sin, cos);
    return ir.as(ir.binary("xor", bits(value), ir.binary("shl", ir.binary("and", quadrant, 2), 30)),
                 type);
  }

  [[nodiscard]] Ir tanh(const Ir& x) const {
    const Ir magnitude = ir.intrinsic("fabs", {x});
    const Ir growth = normal_exp2(times(magnitude, real(2 * std::numbers::log2e)));
    const Ir far =
        ir.binary("fsub", real(1), ir.binary("fdiv", real(2), ir.binary("fadd", growth, real(1))));
    const Ir near = times(x, polynomial(times(x, x), {1, -1. / 3, 2. / 15, -17. / 315}));
    return ir.select(is("olt", magnitude, 0.25), near, ir.intrinsic("copysign", {far, x}));
  }
};

}  // namespace

Ir emit_approximation(IrWriter& ir, const ptx::Form& form, const Ir& x) {
  const Approximations of{ir, x.type};
  switch (form.opcode()) {
    case Opcode::ex2: return form.has(ptx::Modifier::ftz) ? of.normal_exp2(x) : of.exp2(x);
    case Opcode::lg2: return of.log2(emit_flush(ir, form, x));
    case Opcode::sin: return of.sine(emit_flush(ir, form, x), 0);
    case Opcode::cos: return of.sine(x, 1);
    default: return of.tanh(x);
  }
}

}  // namespace heddle::cpu
