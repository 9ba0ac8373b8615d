#include <cmath>

#include "backend/cpu/emit_arithmetic.hpp"
#include "backend/host/meaning.hpp"

namespace heddle::cpu {
namespace {

using ptx::Modifier;
using ptx::Type;

bool is_signed(Type type) { return kind_of(type) == ptx::TypeKind::signed_integer; }
bool is_integer(Type type) { return kind_of(type) != ptx::TypeKind::floating; }
bool is_native(Type type) { return type == Type::f32 || type == Type::f64; }

Ir round_to_integer(IrWriter& ir, Rounding rounding, const Ir& a) {
  switch (rounding) {
    case Rounding::toward_zero: return ir.intrinsic("trunc", {a});
    case Rounding::down: return ir.intrinsic("floor", {a});
    case Rounding::up: return ir.intrinsic("ceil", {a});
    default: return ir.intrinsic("nearbyint", {a});
  }
}

/// Saturates, where LLVM's conversion gives poison. `a` is a whole number.
Ir float_to_integer(IrWriter& ir, const Ir& a, Type to, Type from) {
  const int bits = bits_of(to);
  const IrType type = IrType::integer(bits, a.type.lanes);
  const int value_bits = is_signed(to) ? bits - 1 : bits;
  const std::uint64_t top_bit = std::uint64_t{1} << (bits - 1);
  const Ir lowest = IrWriter::real(a.type, is_signed(to) ? -std::ldexp(1.0, value_bits) : 0);
  const Ir not_too_low = ir.select(ir.compare("ogt", a, lowest), a, lowest);
  const Ir result =
      ir.select(ir.compare("oge", a, IrWriter::real(a.type, std::ldexp(1.0, value_bits))),
                IrWriter::constant(type, host::low_bits(value_bits)),
                ir.cast(is_signed(to) ? "fptosi" : "fptoui", not_too_low, type));
  return ir.select(ir.compare("uno", a, a),
                   IrWriter::constant(type, from == Type::f64 || bits == 64 ? top_bit : 0), result);
}

// The 16-bit formats are done with integers, since LLVM would call a library for them on some
// processors.
Ir widen_half(IrWriter& ir, const Ir& a, Type from) {
  const IrType f32 = IrType::of(Type::f32).times(a.type.lanes);
  const Ir high = ir.binary("shl", ir.resize(a, 32), 16);
  if (from == Type::bf16) return ir.as(high, f32);
  const Ir magnitude = ir.binary("lshr", ir.binary("and", high, 0x7fff0000), 3);
  const Ir scaled =
      ir.as(ir.binary("fmul", ir.as(magnitude, f32), IrWriter::real(f32, 0x1p112)), high.type);
  const Ir is_finite = ir.compare("slt", magnitude, f16_format.infinity() << 13);
  const Ir value = ir.select(is_finite, scaled, ir.binary("or", magnitude, f32_format.infinity()));
  return ir.as(ir.binary("or", value, ir.binary("and", high, f32_format.sign_bit())), f32);
}

Ir narrow_to_half(IrWriter& ir, const Ir& a, Type to) {
  const FloatFormat format = host::format_of(to);
  const Ir bits = ir.as(a, a.type.as_integer());
  const Ir magnitude = ir.binary("and", bits, f32_format.canonical_nan());
  const int dropped = f32_format.fraction_bits - format.fraction_bits;
  const Ir is_odd = ir.binary("and", ir.binary("lshr", magnitude, dropped), 1);
  Ir value = ir.binary(
      "lshr", ir.binary("add", ir.binary("add", magnitude, host::low_bits(dropped - 1)), is_odd),
      dropped);
  if (to == Type::f16) {
    constexpr std::uint64_t bias_difference = std::uint64_t{127 - 15} << 10;
    const Ir normal = ir.intrinsic("umin", {ir.binary("sub", value, bias_difference),
                                            IrWriter::constant(bits.type, format.infinity())});
    // Beside a half, a float's last place is that of a subnormal f16.
    const Ir half = IrWriter::real(a.type, 0.5);
    const Ir subnormal =
        ir.binary("sub", ir.as(ir.binary("fadd", ir.as(magnitude, a.type), half), bits.type),
                  ir.as(half, bits.type));
    value = ir.select(ir.compare("slt", magnitude, f32_format.encode(0x1p-14)), subnormal, normal);
  }
  value = ir.binary("or", value, ir.binary("and", ir.binary("lshr", bits, 16), format.sign_bit()));
  return ir.resize(ir.select(ir.compare("uno", a, a),
                             IrWriter::constant(bits.type, format.canonical_nan()), value),
                   16);
}

}  // namespace

std::optional<Ir> emit_conversion(IrWriter& ir, const ptx::Form& form, Ir a) {
  const Type to = form.type();
  const Type from = form.second_type();
  const Rounding rounding = host::rounding_of(form);
  const bool is_nearest = rounding == Rounding::nearest_even;
  const IrType type = IrType::of(to).times(a.type.lanes);
  if (is_integer(from)) {
    if (is_integer(to) && !form.has(Modifier::sat)) return ir.resize(a, type.bits, is_signed(from));
    if (!is_native(to) || !is_nearest) return std::nullopt;
    return emit_saturation(ir, form, ir.cast(is_signed(from) ? "sitofp" : "uitofp", a, type));
  }

  a = is_native(from) ? emit_flush(ir, form, a) : widen_half(ir, a, from);
  if (host::rounds_to_integer(form)) a = round_to_integer(ir, rounding, a);
  if (is_integer(to)) return float_to_integer(ir, a, to, from);
  if (!is_native(to)) {
    const bool is_plain =
        !form.has(Modifier::sat) && !form.has(Modifier::relu) && !form.has(Modifier::satfinite);
    if (type.bits != 16 || from == Type::f64 || !is_nearest || !is_plain) return std::nullopt;
    return narrow_to_half(ir, a, to);
  }
  if (type.bits < a.type.bits && !is_nearest) return std::nullopt;
  a = ir.cast(type.bits < a.type.bits ? "fptrunc" : "fpext", a, type);
  return emit_flush(ir, form, emit_saturation(ir, form, a));
}

}  // namespace heddle::cpu
