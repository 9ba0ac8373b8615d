#include "backend/host/meaning.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;

Bits move(const ptx::Form& /*form*/, Bits a, Bits, Bits, Bits) { return a; }
Bits select(const ptx::Form& /*form*/, Bits a, Bits b, Bits c, Bits) { return c != 0 ? a : b; }
Bits negate_predicate(const ptx::Form& /*form*/, Bits a, Bits, Bits, Bits) { return a ^ 1; }

}  // namespace

Meaning meaning_of(const ptx::Form& form) {
  const ptx::Opcode opcode = form.opcode();
  if (opcode == ptx::Opcode::mov) return move;
  if (opcode == ptx::Opcode::selp) return select;
  if (opcode == ptx::Opcode::cvt) return convert;
  if (opcode == ptx::Opcode::not_ && form.type() == ptx::Type::pred) return negate_predicate;
  const bool floating = kind_of(form.type()) == ptx::TypeKind::floating;
  return floating ? float_meaning(form.type()) : integer_meaning(form.type());
}

RoundingMode rounding_of(const ptx::Form& form) {
  if (form.has(Modifier::rz) || form.has(Modifier::rzi)) return RoundingMode::toward_zero;
  if (form.has(Modifier::rm) || form.has(Modifier::rmi)) return RoundingMode::down;
  if (form.has(Modifier::rp) || form.has(Modifier::rpi)) return RoundingMode::up;
  return form.has(Modifier::rna) ? RoundingMode::nearest_away : RoundingMode::nearest_even;
}

bool rounds_to_integer(const ptx::Form& form) {
  return form.has(Modifier::rni) || form.has(Modifier::rzi) || form.has(Modifier::rmi) ||
         form.has(Modifier::rpi);
}

FloatFormat format_of(ptx::Type type) {
  switch (type) {
    case ptx::Type::f16:
    case ptx::Type::f16x2: return f16_format;
    case ptx::Type::bf16:
    case ptx::Type::bf16x2: return bf16_format;
    case ptx::Type::tf32: return tf32_format;
    case ptx::Type::f32: return f32_format;
    default: return f64_format;
  }
}

}  // namespace heddle::host
