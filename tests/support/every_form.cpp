#include "support/every_form.hpp"

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "heddle/error.hpp"
#include "heddle/ptx/builder.hpp"
#include "ptx/table.hpp"

namespace heddle::test {
namespace {

using namespace ptx;

std::vector<Element> registers(int count, Type type, KernelBuilder& kernel) {
  std::vector<Element> elements(count);
  for (Element& element : elements) element = kernel.make_register(type);
  return elements;
}

int number_for(const Form& form) {
  switch (form.opcode()) {
    case Opcode::pmevent:
    case Opcode::wgmma_mma:
    case Opcode::tensormap_replace: return 1;
    case Opcode::cp_async: return 16;
    default: return form.has(Modifier::wait_group) ? 1 : 128;
  }
}

Operand operand_for(const Role& role, const Form& form, KernelBuilder& kernel) {
  if (role.kind == Role::Kind::address) {
    return Address{kernel.make_register(Type::u64), 0,
                   registers(role.has_coordinates ? rank_of(form) : 0, Type::s32, kernel)};
  }
  if (role.kind == Role::Kind::fragment) {
    if (form.opcode() == Opcode::wgmma_mma && role.matrix == Matrix::a)
      return kernel.make_register(Type::b64);
    const Fragment fragment = fragment_of(form, role.matrix);
    return Group{.elements = registers(fragment.registers, fragment.register_type, kernel)};
  }
  if (role.written && form.opcode() == Opcode::mbarrier && form.has(Modifier::shared_cluster))
    return Sink{};
  if (role.kind == Role::Kind::label) {
    const Label label = kernel.make_label();
    kernel.place(label);
    return label;
  }
  if (role.immediate_only) return Immediate(number_for(form));
  if (role.selector != Role::Selector::none) {
    const char* selector = role.selector == Role::Selector::part     ? "b2"
                           : role.selector == Role::Selector::halves ? "h10"
                                                                     : "b3210";
    return Selection{kernel.make_register(Type::u32), selector};
  }
  if (role.may_pair && (form.opcode() == Opcode::elect || form.opcode() == Opcode::lop3)) {
    return Group{Group::Kind::pair, {Sink{}, kernel.make_register(Type::pred)}};
  }
  if (!role.per_element || form.vector_size() == 1) return kernel.make_register(role.type_in(form));
  return Group{.elements = registers(form.vector_size(), form.type(), kernel)};
}

/// Each with its dot; the empty one, if the group may be left out.
std::vector<std::string> choices_of(const ModifierGroup& group) {
  std::vector<std::string> choices(group.optional ? 1 : 0);
  choices.reserve(1 + group.modifiers.size() + group.types.size() + group.shapes.size());
  for (const Modifier modifier : group.modifiers)
    choices.push_back("." + std::string(name_of(modifier)));
  for (const Type type : group.types) choices.push_back("." + std::string(name_of(type)));
  for (const MatrixShape shape : group.shapes) choices.push_back("." + name_of(shape));
  return choices;
}

}  // namespace

std::vector<Form> every_form(Opcode opcode) {
  constexpr std::size_t most_in_a_row = 1000;
  constexpr std::size_t prime = 1'000'003;
  std::set<std::string> all;
  for (const Row& row : rows_of(opcode)) {
    std::vector<std::vector<std::string>> groups;
    groups.reserve(row.groups.size());
    std::size_t count = 1;
    for (const ModifierGroup& group : row.groups)
      count *= groups.emplace_back(choices_of(group)).size();
    for (std::size_t i = 0; i < std::min(count, most_in_a_row); ++i) {
      std::string spelling(name_of(opcode));
      std::size_t digits = i * prime % count;
      for (const std::vector<std::string>& choices : groups) {
        spelling += choices[digits % choices.size()];
        digits /= choices.size();
      }
      all.insert(spelling);
    }
  }
  std::vector<Form> forms;
  for (const std::string& spelling : all) {
    try {
      forms.emplace_back(spelling);
    } catch (const InputError& error) {
      // A rule across the rows forbids it.
      if (error.cause().find("is not valid") == std::string::npos) throw;
    }
  }
  return forms;
}

std::vector<Module> modules_of_every_form() {
  std::map<std::tuple<Version, int, bool>, std::pair<Builder, KernelBuilder>> drafts;
  for (const Opcode opcode : all_opcodes()) {
    if (opcode == Opcode::call || opcode == Opcode::brx) continue;  // they name declarations
    for (const Form& form : every_form(opcode)) {
      if (form.space() == Space::param && opcode == Opcode::st) continue;  // only before a call
      const Requirements needs = requirements_of(form);
      auto draft = drafts.find({needs.version, needs.target, needs.is_specific});
      if (draft == drafts.end()) {
        Builder builder;
        KernelBuilder kernel = builder.kernel("forms");
        kernel.emit("ret");  // so that ptxas checks the rest, and need not compile it
        draft = drafts.insert({{needs.version, needs.target, needs.is_specific}, {builder, kernel}})
                    .first;
      }
      KernelBuilder& kernel = draft->second.second;
      std::vector<Operand> operands;
      for (const Role* role : roles_of(form)) operands.push_back(operand_for(*role, form, kernel));
      // An arrival's count needs more than its form does.
      if (opcode == Opcode::mbarrier && needs.target < 90)
        operands.resize(roles_of(form, 0).size());
      kernel.emit(form.to_string(), operands);
    }
  }
  std::vector<Module> modules;
  modules.reserve(drafts.size());
  for (const auto& [needs, draft] : drafts) modules.push_back(draft.first.finish());
  return modules;
}

}  // namespace heddle::test
