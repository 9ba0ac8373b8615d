#include "ptx/requirements.hpp"

#include <algorithm>

#include "heddle/ptx/signature.hpp"
#include "ptx/specials.hpp"
#include "ptx/table.hpp"

namespace heddle::ptx {

void Requirements::add(const Requirements& other) {
  version = std::max(version, other.version);
  target = std::max(target, other.target);
  is_specific = is_specific || other.is_specific;
}

Requirements requirements_of(const Form& form) {
  const Row& row = row_of(form);
  Requirements needs = row.requirements;
  for (const ModifierGroup& group : row.groups) {
    for (const Modifier modifier : group.modifiers) {
      if (form.has(modifier)) needs.add(requirements_of(modifier));
    }
  }
  if (form.type() == Type::b128) needs.add(Requirements::of(form.has(Modifier::sys) ? 84 : 83, 70));
  if (form.vector_size() * bits_of(form.type()) == 256) needs.add(Requirements::of(88, 100));
  return needs;
}

Requirements requirements_of(const Instruction& instruction, const Function& owner) {
  Requirements needs = requirements_of(instruction.form);
  for (const Operand& operand : instruction.operands) {
    if (const auto* special = std::get_if<Special>(&operand)) needs.add(requirements_of(*special));
  }
  const Form& form = instruction.form;
  const std::vector<Operand>& operands = instruction.operands;
  if (form.opcode() == Opcode::mbarrier) {
    const bool counts = form.has(Modifier::arrive) || form.has(Modifier::arrive_drop);
    if (std::holds_alternative<Sink>(operands[0])) needs.add(Requirements::of(71, 80));
    if (counts && operands.size() == 3 && !form.has(Modifier::no_complete))
      needs.add(Requirements::of(78, 90));
  }
  if (form.opcode() == Opcode::cp_async && operands.size() > 3) {
    const auto* length = std::get_if<Register>(&operands[3]);
    if (length != nullptr && owner.type_of(*length) == Type::pred)
      needs.add(Requirements::of(75, 80));
  }
  return needs;
}

Requirements requirements_of(const LaunchBounds& bounds) {
  return bounds.required_cluster || bounds.needs_cluster ? Requirements::of(78, 90)
                                                         : Requirements{};
}

Requirements requirements_of_parameters(const Function& kernel) {
  constexpr std::size_t most_bytes_before_8_1 = 4352;
  if (signature_of(kernel).argument_bytes > most_bytes_before_8_1) return {{8, 1}, 70};
  return {};
}

Requirements requirements_of(const Module& module) {
  Requirements requirements;
  for (const Function& function : module.functions) {
    if (function.is_kernel) requirements.add(requirements_of_parameters(function));
    requirements.add(requirements_of(function.bounds));
    for (const Statement& statement : function.body) {
      if (const auto* instruction = std::get_if<Instruction>(&statement)) {
        requirements.add(requirements_of(*instruction, function));
      }
    }
  }
  return requirements;
}

}  // namespace heddle::ptx
