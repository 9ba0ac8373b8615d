#include "ptx/check_operands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/check_numbers.hpp"
#include "ptx/specials.hpp"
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
  return bits_of(reg) == bits_of(wanted) ||
         (may_be_wider && bits_of(reg) > bits_of(wanted) && reg != Type::b128);
}

std::string undeclared(const std::string& name) {
  return quoted(name) + (name.starts_with('%') ? " is not a declared register, nor a special "
                                                 "register that Heddle knows"
                                               : " is not declared");
}

/// A SIMD instruction's result has a mask, and each of its sources names a place for every element.
bool is_selector(std::string_view text, const Role& role) {
  const std::string_view digits = text.substr(1);
  const auto are_below = [&](char limit) {
    return std::ranges::all_of(digits, [&](char c) { return c >= '0' && c < limit; });
  };
  const bool of_bytes = text.starts_with('b');
  const std::size_t count = of_bytes ? 4 : 2;
  if (digits.empty() || (!of_bytes && !text.starts_with('h'))) return false;
  const bool is_mask = are_below(of_bytes ? '4' : '2') &&
                       std::ranges::adjacent_find(digits, std::less_equal()) == digits.end();
  if (role.selector == Role::Selector::part) return is_mask && digits.size() == 1;
  if (role.selector != (of_bytes ? Role::Selector::bytes : Role::Selector::halves)) return false;
  return role.written ? is_mask : digits.size() == count && are_below(of_bytes ? '8' : '4');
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
    if (role.kind == Role::Kind::targets) wanted = "the name of a .branchtargets list";
    return fmt::format("expected {}, but found {}", wanted, found);
  }

  [[nodiscard]] bool wants_value() const {
    return role.kind != Role::Kind::address && role.kind != Role::Kind::label &&
           role.kind != Role::Kind::targets;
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
    if (role.may_be_predicate && actual == Type::pred) return std::nullopt;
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

  Fault operator()(const Selection& value) const {
    if (value.negative && !role.may_be_negative) return wrong_kind("a minus sign");
    if (value.selector.empty() ? !value.negative : !is_selector(value.selector, role))
      return wrong_kind("the selector " + quoted("." + value.selector));
    return (*this)(value.whole);
  }

  Fault operator()(const Immediate& value) const {
    const bool integer = value.kind == Immediate::Kind::integer;
    const Type own = value.kind == Immediate::Kind::f32 ? Type::b32 : Type::b64;
    const bool fits = integer ? kind_of(type) != TypeKind::floating && type != Type::b128
                              : type == Type::f32 || type == Type::f64 || type == own;
    if (wants_value() && !role.written && fits) return std::nullopt;
    return wrong_kind(integer ? "an integer" : "a floating-point number");
  }

  Fault operator()(Special special) const {
    const bool fits = (special == Special::is_explicit_cluster) == (type == Type::pred) &&
                      bits_of(type) <= bits_of(special);
    return role.may_be_special && fits ? std::nullopt : wrong_kind(name_of(special));
  }

  Fault operator()(const Symbol& symbol) const {
    if (role.kind == Role::Kind::targets) {
      const bool is_list = names.lists.of_branches.contains(symbol.name);
      return is_list && symbol.offset == 0 ? std::nullopt : wrong_kind(quoted(symbol.name));
    }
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
    const int rank = role.has_coordinates ? rank_of(form) : 0;
    if (std::ssize(address.coordinates) != rank)
      return fmt::format("expected {} coordinates, but found {}", rank, address.coordinates.size());
    for (const Element& coordinate : address.coordinates) {
      if (Fault fault = std::visit(OperandCheck{form, Role{}, Type::s32, names}, coordinate))
        return fault;
    }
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

  [[nodiscard]] Fault check_fragment(const Operand& operand) const {
    const auto* group = std::get_if<Group>(&operand);
    if (group == nullptr && form.opcode() == Opcode::wgmma_mma && role.matrix == Matrix::a)
      return std::visit(OperandCheck{form, Role{}, Type::b64, names}, operand);
    const int count = fragment_of(form, role.matrix).registers;
    if (group == nullptr || group->kind != Group::Kind::vector ||
        std::ssize(group->elements) != count)
      return fmt::format("expected {} .{} registers in braces", count, name_of(type));
    for (const Element& element : group->elements) {
      if (form.opcode() == Opcode::wgmma_mma && std::holds_alternative<Sink>(element))
        return wrong_kind("'_'");
      if (Fault fault = check_element(element, type)) return fault;
    }
    return std::nullopt;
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

/// A variable must be as large as the formal, and a register as wide.
Fault check_argument(const Element& given, const Variable& formal, bool is_result,
                     const Names& names) {
  if (const auto* symbol = std::get_if<Symbol>(&given)) {
    const Variable* actual = names.variable(symbol->name);
    if (actual != nullptr && actual->space == Space::param &&
        (formal.count == 0 || actual->size() == formal.size()) && symbol->offset == 0) {
      return std::nullopt;
    }
  } else if (!formal.count && formal.type != Type::b128) {
    const Role role{.written = is_result};
    static const Form call("call");
    return std::visit(OperandCheck{call, role, formal.type, names}, given);
  }
  return fmt::format("expected a .param variable of {} bytes", formal.size());
}

Fault check_arguments(const CallParts& call, const std::vector<Variable>& results,
                      const std::vector<Variable>& parameters, const Names& names) {
  for (const bool are_results : {true, false}) {
    const std::span<const Element> given = are_results ? call.results : call.arguments;
    const std::vector<Variable>& formals = are_results ? results : parameters;
    const char* what = are_results ? "result" : "argument";
    if (given.size() != formals.size())
      return fmt::format("{}s: expected {}, but found {}", what, formals.size(), given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (Fault fault = check_argument(given[i], formals[i], are_results, names))
        return fmt::format("{} {}: {}", what, i + 1, *fault);
    }
  }
  return std::nullopt;
}

Fault check_direct_call(const CallParts& call, const std::string& name, const Names& names) {
  const Function* callee = names.callee(name);
  if (callee == nullptr || callee->is_kernel)
    return quoted(name) + " is not a declared device function";
  const Fault fault = check_arguments(call, callee->results, callee->parameters, names);
  return fault ? Fault(fmt::format("the call of {}: {}", quoted(name), *fault)) : std::nullopt;
}

Fault check_call(const Instruction& instruction, const Names& names) {
  const std::optional<CallParts> call = parts_of_call(instruction);
  if (!call) {
    return "a call must be written 'call (results), function, (arguments)', or with a register for "
           "the function and its possible targets at the end";
  }
  if (const auto* name = std::get_if<Symbol>(call->callee))
    return check_direct_call(*call, name->name, names);

  const Role pointer{.kind = Role::Kind::address};
  const Address address{std::get<Register>(*call->callee)};
  if (Fault fault = OperandCheck{instruction.form, pointer, Type::u64, names}(address))
    return fault;
  const std::string& name = call->targets->name;
  if (const CallTargets* list = pointer_in(names.lists.of_calls, name)) {
    if (!list->functions.empty()) return check_direct_call(*call, list->functions[0], names);
    return check_arguments(*call, list->results, list->parameters, names);
  }
  const Variable* table = names.variable(name);
  if (table != nullptr && !table->initial_values.empty()) {
    if (const auto* first = std::get_if<InitialAddress>(table->initial_values.data()))
      return check_direct_call(*call, first->symbol.name, names);
  }
  return quoted(name) + " is not a .callprototype, a .calltargets list or a table of functions";
}

/// What the roles cannot say of how operands go together.
Fault check_together(const Instruction& instruction, const std::vector<const Role*>& roles) {
  const std::vector<Operand>& operands = instruction.operands;
  const auto is_group = [](const Operand& operand) {
    return std::holds_alternative<Group>(operand);
  };
  if (instruction.form.opcode() == Opcode::mov && roles[0]->may_pack &&
      std::ranges::all_of(operands, is_group)) {
    return "'mov' cannot both pack and unpack";
  }
  if (!roles.empty() && roles[0]->selector == Role::Selector::part &&
      std::holds_alternative<Selection>(operands[0]) != (operands.size() == 4)) {
    return "a selector on the result and a fourth operand to merge it into go together";
  }
  const Form& form = instruction.form;
  if (form.opcode() == Opcode::mbarrier && form.has(Modifier::shared_cluster) &&
      roles[0]->written && !std::holds_alternative<Sink>(operands[0])) {
    return "an arrival in .shared::cluster gives no state: write '_' for it";
  }
  if (form.opcode() == Opcode::wgmma_mma && bits_of(form.second_type()) == 16 &&
      is_group(operands[1]) != (operands.size() == 7)) {
    return "a descriptor for A and an operand that says whether to transpose A go together";
  }
  return fault_in_numbers(instruction);
}

}  // namespace

TargetLists::TargetLists(const Function& function) {
  for (const BranchTargets& list : function.branch_targets) of_branches.insert(list.name, &list);
  for (const CallTargets& list : function.call_targets) of_calls.insert(list.name, &list);
}

std::optional<CallParts> parts_of_call(const Instruction& call) {
  const std::vector<Operand>& operands = call.operands;
  std::size_t next = 0;
  const auto take_list = [&]() -> std::span<const Element> {
    const auto* group = next < operands.size() ? std::get_if<Group>(&operands[next]) : nullptr;
    if (group == nullptr || group->kind != Group::Kind::list) return {};
    ++next;
    return group->elements;
  };
  CallParts parts{.results = take_list()};
  if (next == operands.size()) return std::nullopt;
  parts.callee = &operands[next++];
  parts.arguments = take_list();
  if (std::holds_alternative<Register>(*parts.callee) && next < operands.size())
    parts.targets = std::get_if<Symbol>(&operands[next++]);
  const bool names_callee =
      parts.targets != nullptr || std::holds_alternative<Symbol>(*parts.callee);
  return names_callee && next == operands.size() ? std::optional(parts) : std::nullopt;
}

bool call_fits(const CallParts& call, const Function& callee, const Names& names) {
  return !callee.is_kernel && !check_arguments(call, callee.results, callee.parameters, names);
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

  const std::vector<Operand>& operands = instruction.operands;
  const std::vector<const Role*> roles = roles_of(form, operands.size());
  if (roles.size() != operands.size()) {
    return fmt::format("'{}' takes {} operands, but has {}", form.to_string(),
                       roles_of(form).size(), operands.size());
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const OperandCheck check{form, *roles[i], roles[i]->type_in(form), names};
    Fault fault = roles[i]->kind == Role::Kind::fragment ? check.check_fragment(operands[i])
                                                         : std::visit(check, operands[i]);
    if (!fault && roles[i]->per_element && form.vector_size() > 1 &&
        !std::holds_alternative<Group>(operands[i])) {
      fault = fmt::format("expected {} elements in braces", form.vector_size());
    }
    if (fault) return fmt::format("operand {} of '{}': {}", i + 1, form.to_string(), *fault);
  }
  return check_together(instruction, roles);
}

}  // namespace heddle::ptx
