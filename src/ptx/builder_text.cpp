// Statements given as text. They are parsed as the body of a kernel of their own, in which `%0` and
// the rest are ordinary registers, and then moved over. So no text is ever pasted into a module.

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "ptx/builder_draft.hpp"
#include "ptx/table.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using detail::refuse;

Function parse_alone(std::string_view text, std::span<const TextOperand> operands,
                     const Function& kernel, CallSite site) {
  // The newest target allows all but `wgmma`. The module's own is checked when it is finished.
  const char* target = text.find("wgmma.") == std::string_view::npos ? "sm_121a" : "sm_90a";
  std::string source =
      fmt::format(".version 9.0\n.target {}\n.address_size 64\n.entry text$() {{", target);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].reg.declaration >= kernel.registers.size()) {
      refuse(fmt::format("the register for %{} is not one of this function's", i), site);
    }
    source += fmt::format(".reg .{} %{};", name_of(kernel.type_of(operands[i].reg)), i);
  }
  constexpr int lines_before = 4;
  source += fmt::format("\n{}\n}}", text);

  Module module;
  try {
    module = parse(source);
  } catch (const InputError& error) {
    const int last = static_cast<int>(std::ranges::count(text, '\n')) + 1;
    const int line = std::clamp(error.location().line - lines_before, 1, last);
    refuse(fmt::format("in line {} of this PTX: {}", line, error.cause()), site);
  }
  Function& parsed = module.functions.front();
  if (module.functions.size() != 1 || !module.variables.empty() || !parsed.variables.empty() ||
      !parsed.branch_targets.empty() || !parsed.call_targets.empty()) {
    refuse("this PTX may declare only registers and labels", site);
  }
  return std::move(parsed);
}

/// Calls `visit` with each register and label in `part`.
template <class Part, class Visit>
void for_each_name(Part& part, const Visit& visit) {
  if constexpr (std::invocable<const Visit&, Part&>) {
    visit(part);
  } else if constexpr (std::same_as<Part, Negated>) {
    visit(part.predicate);
  } else if constexpr (std::same_as<Part, Selection>) {
    visit(part.whole);
  } else if constexpr (std::same_as<Part, Address>) {
    for_each_name(part.base, visit);
    for (auto& coordinate : part.coordinates) for_each_name(coordinate, visit);
  } else if constexpr (std::same_as<Part, Group>) {
    for (auto& element : part.elements) for_each_name(element, visit);
  } else if constexpr (requires { part.index(); }) {
    std::visit([&](auto& held) { for_each_name(held, visit); }, part);
  }
}

void check_writes(Instruction& instruction, std::span<const TextOperand> operands, CallSite site) {
  const auto roles = roles_of(instruction.form, instruction.operands.size());
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (!roles[i]->written) continue;
    for_each_name(instruction.operands[i], [&](Register& reg) {
      if (reg.declaration >= operands.size() || operands[reg.declaration].is_writable) return;
      refuse(fmt::format("{} writes %{}, which is no variable",
                         quoted(instruction.form.to_string()), reg.declaration),
             site);
    });
  }
}

}  // namespace

void KernelBuilder::emit_text(std::string_view text, std::span<const TextOperand> operands,
                              CallSite site) {
  Function parsed = parse_alone(text, operands, kernel_->function, site);
  for (Statement& statement : parsed.body) {
    auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction != nullptr) check_writes(*instruction, operands, site);
  }

  std::vector<Label> labels;
  labels.reserve(parsed.labels.size());
  for (const std::string& name : parsed.labels) labels.push_back(make_label(name));
  std::map<std::pair<std::uint32_t, std::uint32_t>, Register> registers;
  for (std::uint32_t i = 0; i < operands.size(); ++i) registers[{i, 0}] = operands[i].reg;
  const Overloaded rename{[&](Label& label) { label = labels[label.index]; },
                          [&](Register& reg) {
                            const auto [own, is_new] =
                                registers.try_emplace({reg.declaration, reg.number});
                            if (is_new) own->second = make_register(parsed.type_of(reg));
                            reg = own->second;
                          }};

  for (Statement& statement : parsed.body) {
    if (auto* instruction = std::get_if<Instruction>(&statement)) {
      for (Operand& operand : instruction->operands) for_each_name(operand, rename);
      if (instruction->guard) rename(instruction->guard->predicate);
      add(instruction->guard, instruction->form.to_string(), std::move(instruction->operands),
          site);
    } else if (const auto* mark = std::get_if<LabelMark>(&statement)) {
      place(labels[mark->label.index], site);
    } else {
      kernel_->function.body.push_back(std::move(statement));
    }
  }
}

}  // namespace heddle::ptx
