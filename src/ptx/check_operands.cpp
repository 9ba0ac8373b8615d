#include "ptx/check_operands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/table.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using Fault = std::optional<std::string>;

bool is_integer(Type type) {
  return kind_of(type) == TypeKind::signed_integer || kind_of(type) == TypeKind::unsigned_integer;
}

bool holds(Type reg, Type wanted, bool may_be_wider) {
  if (reg == wanted) return true;
  const bool kinds_agree = kind_of(reg) == TypeKind::bits || kind_of(wanted) == TypeKind::bits ||
                           (is_integer(reg) && is_integer(wanted));
  if (!kinds_agree || wanted == Type::pred) return false;
  return bits_of(reg) == bits_of(wanted) || (may_be_wider && bits_of(reg) > bits_of(wanted));
}

std::string undeclared(const std::string& name) {
  return quoted(name) + (name.starts_with('%') ? " is not a declared register, nor a special "
                                                 "register that Heddle knows"
                                               : " is not declared");
}

/// Checks one operand against one role.
struct OperandCheck {
  const Form& form;
  const Role& role;
  Type type;
  const Names& names;

  [[nodiscard]] Fault wrong_kind(std::string_view found) const {
    std::string wanted =
        fmt::format("a .{} {}", name_of(type), role.written ? "register" : "value");
    if (role.immediate_only) wanted = "a number";
    if (role.kind == Role::Kind::address) wanted = "an address in brackets";
    if (role.kind == Role::Kind::label) wanted = "a label";
    return fmt::format("expected {}, but found {}", wanted, found);
  }

  [[nodiscard]] bool wants_value() const {
    return role.kind != Role::Kind::address && role.kind != Role::Kind::label;
  }

  [[nodiscard]] Fault check_declared(Register reg) const {
    const auto& declarations = names.function.registers;
    if (reg.declaration < declarations.size() &&
        reg.number < declarations[reg.declaration].count.value_or(1)) {
      return std::nullopt;
    }
    return "the register is not one of this function's";
  }

  Fault operator()(Register reg) const {
    if (Fault fault = check_declared(reg)) return fault;
    const Type actual = names.function.type_of(reg);
    if (wants_value() && !role.immediate_only && holds(actual, type, role.may_be_wider)) {
      return std::nullopt;
    }
    return wrong_kind(
        fmt::format("the .{} register {}", name_of(actual), names.function.name_of(reg)));
  }

  Fault operator()(Negated value) const {
    if (!role.may_negate || type != Type::pred) return wrong_kind("a negation");
    return (*this)(value.predicate);
  }

  Fault operator()(const Immediate& value) const {
    const bool integer = value.kind == Immediate::Kind::integer;
    const Type own = value.kind == Immediate::Kind::f32 ? Type::b32 : Type::b64;
    const bool fits = integer ? kind_of(type) != TypeKind::floating
                              : type == Type::f32 || type == Type::f64 || type == own;
    if (wants_value() && !role.written && fits) return std::nullopt;
    return wrong_kind(integer ? "an integer" : "a floating-point number");
  }

  Fault operator()(Special special) const {
    const bool wide = special == Special::clock64 || special == Special::globaltimer;
    const bool fits = wide ? bits_of(type) == 64 || role.may_be_wider : bits_of(type) <= 32;
    return role.may_be_special && fits ? std::nullopt : wrong_kind(name_of(special));
  }

  Fault operator()(const Symbol& symbol) const {
    const Variable* variable = names.variable(symbol.name);
    if (variable == nullptr && names.callee(symbol.name) == nullptr) return undeclared(symbol.name);
    if (!role.may_be_symbol || bits_of(type) < 32) return wrong_kind(quoted(symbol.name));
    return variable == nullptr ? std::nullopt : check_space(*variable);
  }

  [[nodiscard]] Fault check_space(const Variable& variable) const {
    if (form.space() == Space::generic || form.space() == variable.space) return std::nullopt;
    return fmt::format("{} is in .{} memory, not .{}", quoted(variable.name),
                       name_of(variable.space), name_of(form.space()));
  }

  Fault operator()(const Address& address) const {
    if (role.kind != Role::Kind::address) return wrong_kind("an address");
    if (const auto* symbol = std::get_if<Symbol>(&address.base)) {
      const Variable* variable = names.variable(symbol->name);
      return variable == nullptr ? undeclared(symbol->name) : check_space(*variable);
    }
    const auto* reg = std::get_if<Register>(&address.base);
    if (reg == nullptr) return std::nullopt;
    if (Fault fault = check_declared(*reg)) return fault;
    const Type actual = names.function.type_of(*reg);
    if (holds(actual, Type::u32, true)) return std::nullopt;
    return fmt::format("an address cannot be in the .{} register {}", name_of(actual),
                       names.function.name_of(*reg));
  }

  Fault operator()(Label label) const {
    if (role.kind != Role::Kind::label) return wrong_kind("a label");
    if (label.index < names.function.labels.size()) return std::nullopt;
    return "the label is not one of this function's";
  }

  Fault operator()(Sink /*sink*/) const { return role.written ? std::nullopt : wrong_kind("'_'"); }

  [[nodiscard]] Fault check_element(const Element& element, Type element_type) const {
    Role plain = role;
    plain.may_be_symbol = false;
    return std::visit(OperandCheck{form, plain, element_type, names}, element);
  }

  Fault operator()(const Group& group) const {
    const auto count = static_cast<int>(std::min<std::size_t>(group.elements.size(), 64));
    if (group.kind == Group::Kind::pair && role.may_pair && count == 2) {
      if (Fault fault = check_element(group.elements[0], type)) return fault;
      return check_element(group.elements[1], Type::pred);
    }
    const bool packed = role.may_pack && (count == 2 || count == 4) && bits_of(type) / count >= 8;
    const bool elements = role.per_element && count == form.vector_size();
    if (group.kind != Group::Kind::vector || !(packed || elements)) {
      return wrong_kind(fmt::format("a group of {}", group.elements.size()));
    }
    const Type each = packed ? type_of(TypeKind::bits, bits_of(type) / count) : type;
    for (const Element& element : group.elements) {
      if (Fault fault = check_element(element, each)) return fault;
    }
    return std::nullopt;
  }
};

Fault check_arguments(const Group* given, const std::vector<Variable>& formals,
                      const Names& names) {
  const std::size_t count = given == nullptr ? 0 : given->elements.size();
  if (count != formals.size())
    return fmt::format("expected {}, but found {}", formals.size(), count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto* symbol = std::get_if<Symbol>(&given->elements[i]);
    const Variable* actual = symbol == nullptr ? nullptr : names.variable(symbol->name);
    if (actual == nullptr || actual->space != Space::param || actual->size() != formals[i].size()) {
      return fmt::format("number {} must be a .param variable of {} bytes", i + 1,
                         formals[i].size());
    }
  }
  return std::nullopt;
}

Fault check_call(const Instruction& call, const Names& names) {
  const std::optional<CallParts> parts = parts_of_call(call);
  if (!parts) return "a call must be written 'call (results), function, (arguments)'";
  const Function* callee = names.callee(parts->callee->name);
  if (callee == nullptr || callee->is_kernel) {
    return quoted(parts->callee->name) + " is not a declared device function";
  }
  if (Fault fault = check_arguments(parts->results, callee->results, names)) {
    return fmt::format("results of {}: {}", quoted(callee->name), *fault);
  }
  if (Fault fault = check_arguments(parts->arguments, callee->parameters, names)) {
    return fmt::format("arguments of {}: {}", quoted(callee->name), *fault);
  }
  return std::nullopt;
}

}  // namespace

std::optional<CallParts> parts_of_call(const Instruction& call) {
  const std::vector<Operand>& operands = call.operands;
  std::size_t next = 0;
  const auto take_list = [&]() -> const Group* {
    const auto* group = next < operands.size() ? std::get_if<Group>(&operands[next]) : nullptr;
    if (group == nullptr || group->kind != Group::Kind::list) return nullptr;
    ++next;
    return group;
  };
  CallParts parts{.results = take_list()};
  if (next < operands.size()) parts.callee = std::get_if<Symbol>(&operands[next++]);
  parts.arguments = take_list();
  return parts.callee != nullptr && next == operands.size() ? std::optional(parts) : std::nullopt;
}

Fault fault_in(const Instruction& instruction, const Names& names) {
  const Form& form = instruction.form;
  if (instruction.guard) {
    const Role role{.written = true};
    if (Fault fault = OperandCheck{form, role, Type::pred, names}(instruction.guard->predicate)) {
      return "the guard: " + *fault;
    }
  }
  if (form.opcode() == Opcode::call) return check_call(instruction, names);

  const Row& row = row_of(form);
  const std::vector<Operand>& operands = instruction.operands;
  const std::vector<const Role*> roles = roles_for(row, operands.size());
  if (roles.size() != operands.size() || roles.empty() != row.roles.empty()) {
    return fmt::format("'{}' takes {} operands, but has {}", form.to_string(), row.roles.size(),
                       operands.size());
  }
  if (form.vector_size() * bits_of(form.type()) > 128)
    return "vectors of more than 128 bits are not supported";
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const OperandCheck check{form, *roles[i], roles[i]->type_in(form), names};
    Fault fault = std::visit(check, operands[i]);
    if (!fault && roles[i]->per_element && form.vector_size() > 1 &&
        !std::holds_alternative<Group>(operands[i])) {
      fault = fmt::format("expected {} elements in braces", form.vector_size());
    }
    if (fault) return fmt::format("operand {} of '{}': {}", i + 1, form.to_string(), *fault);
  }
  if (form.opcode() == Opcode::mov && std::ranges::all_of(operands, [](const Operand& operand) {
        return std::holds_alternative<Group>(operand);
      })) {
    return "'mov' cannot both pack and unpack";
  }
  return std::nullopt;
}

}  // namespace heddle::ptx
