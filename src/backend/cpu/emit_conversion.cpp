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

Ir round_to_integer(IrWriter& ir, RoundingMode rounding, const Ir& a) {
  switch (rounding) {
    case RoundingMode::toward_zero: return ir.intrinsic("trunc", {a});
    case RoundingMode::down: return ir.intrinsic("floor", {a});
    case RoundingMode::up: return ir.intrinsic("ceil", {a});
    default: return ir.intrinsic("nearbyint", {a});
  }
}

/// Saturates, where LLVM's conversion gives poison. Rounds toward zero.
Ir float_to_integer(IrWriter& ir, const Ir& a, Type to, Type from) {
  const int bits = bits_of(to);
  const IrType type = IrType::integer(bits, a.type.lanes);
  const int value_bits = is_signed(to) ? bits - 1 : bits;
  const std::uint64_t top_bit = std::uint64_t{1} << (bits - 1);
  const Ir lowest = IrWriter::real(a.type, is_signed(to) ? -std::ldexp(1.0, value_bits) : 0);
  const Ir not_too_low = ir.select(ir.compare("ogt", a, lowest), a, lowest);
  Ir result = ir.select(ir.compare("oge", a, IrWriter::real(a.type, std::ldexp(1.0, value_bits))),
                        IrWriter::constant(type, host::low_bits(value_bits)),
                        ir.cast(is_signed(to) ? "fptosi" : "fptoui", not_too_low, type));
  if (!is_signed(to) && from != Type::f64 && bits < 64) return result;  // a NaN is 0 already
  return ir.select(ir.compare("uno", a, a),
                   IrWriter::constant(type, from == Type::f64 || bits == 64 ? top_bit : 0), result);
}

}  // namespace

std::optional<Ir> emit_conversion(IrWriter& ir, const ptx::Form& form, Ir a) {
  const Type to = form.type();
  const Type from = form.second_type();
  const RoundingMode rounding = host::rounding_of(form);
  const bool is_nearest = rounding == RoundingMode::nearest_even;
  const IrType type = IrType::of(to).times(a.type.lanes);
  if (is_integer(from)) {
    if (is_integer(to) && !form.has(Modifier::sat)) return ir.resize(a, type.bits, is_signed(from));
    if (!is_native(to) || !is_nearest) return std::nullopt;
    return emit_saturation(ir, form, ir.cast(is_signed(from) ? "sitofp" : "uitofp", a, type));
  }

  if (!is_integer(to) && !is_native(to)) return std::nullopt;
  a = is_native(from) ? emit_flush(ir, form, a) : emit_widening(ir, a, from);
  if (host::rounds_to_integer(form) && (!is_integer(to) || rounding != RoundingMode::toward_zero))
    a = round_to_integer(ir, rounding, a);
  if (is_integer(to)) return float_to_integer(ir, a, to, from);
  if (type.bits < a.type.bits && !is_nearest) return std::nullopt;
  a = ir.cast(type.bits < a.type.bits ? "fptrunc" : "fpext", a, type);
  return emit_flush(ir, form, emit_saturation(ir, form, a));
}

}  // namespace heddle::cpu
