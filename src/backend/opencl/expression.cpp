#include "backend/opencl/expression.hpp"

#include <fmt/format.h>

namespace heddle::opencl {

std::string compute_expression(const host::Step& step, std::span<const Operand> operands,
                               Prelude& prelude) {
  using ptx::Opcode;
  using ptx::Type;
  const ptx::Form& form = step.form;
  if (form.opcode() == Opcode::mov) return operands[0].text;
  if (form.opcode() == Opcode::selp)
    return fmt::format("{} ? {} : {}", operands[2].text, operands[0].text, operands[1].text);
  if (form.opcode() == Opcode::not_ && form.type() == Type::pred) return '!' + operands[0].text;

  const bool converts = form.opcode() == Opcode::cvt;
  if (form.type() == Type::f64 || (converts && form.second_type() == Type::f64))
    prelude.require_f64(step);
  if (converts) return conversion_expression(form, operands, prelude);
  const bool floating = kind_of(form.type()) == ptx::TypeKind::floating;
  return (floating ? float_expression : integer_expression)(form, operands, prelude);
}

}  // namespace heddle::opencl
