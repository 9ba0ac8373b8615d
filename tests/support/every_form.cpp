#include "support/every_form.hpp"

#include <map>
#include <set>
#include <string>

#include "heddle/error.hpp"
#include "heddle/ptx/builder.hpp"
#include "ptx/table.hpp"

namespace heddle::test {
namespace {

using namespace ptx;

Operand operand_for(const Role& role, const Form& form, KernelBuilder& kernel) {
  if (role.kind == Role::Kind::address) return Address{kernel.make_register(Type::u64)};
  if (role.kind == Role::Kind::label) {
    const Label label = kernel.make_label();
    kernel.place(label);
    return label;
  }
  if (role.immediate_only) return Immediate(form.opcode() == Opcode::pmevent ? 1 : 128);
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
  Group vector;
  for (int i = 0; i < form.vector_size(); ++i)
    vector.elements.emplace_back(kernel.make_register(form.type()));
  return vector;
}

/// Each with its dot; the empty one, if the group may be left out.
std::vector<std::string> choices_of(const ModifierGroup& group) {
  std::vector<std::string> choices(group.optional ? 1 : 0);
  choices.reserve(1 + group.modifiers.size() + group.types.size());
  for (const Modifier modifier : group.modifiers)
    choices.push_back("." + std::string(name_of(modifier)));
  for (const Type type : group.types) choices.push_back("." + std::string(name_of(type)));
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
  std::map<std::pair<Version, int>, std::pair<Builder, KernelBuilder>> drafts;
  for (const Opcode opcode : all_opcodes()) {
    if (opcode == Opcode::call || opcode == Opcode::brx) continue;  // they name declarations
    for (const Form& form : every_form(opcode)) {
      if (form.space() == Space::param && opcode == Opcode::st) continue;  // only before a call
      const Requirements needs = requirements_of(form);
      auto draft = drafts.find({needs.version, needs.target});
      if (draft == drafts.end()) {
        Builder builder;
        KernelBuilder kernel = builder.kernel("forms");
        kernel.emit("ret");  // so that ptxas checks the rest, and need not compile it
        draft = drafts.insert({{needs.version, needs.target}, {builder, kernel}}).first;
      }
      KernelBuilder& kernel = draft->second.second;
      std::vector<Operand> operands;
      for (const Role* role : roles_of(form)) operands.push_back(operand_for(*role, form, kernel));
      kernel.emit(form.to_string(), operands);
    }
  }
  std::vector<Module> modules;
  modules.reserve(drafts.size());
  for (const auto& [needs, draft] : drafts) modules.push_back(draft.first.finish());
  return modules;
}

}  // namespace heddle::test
