#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "heddle/ptx/module.hpp"
#include "ptx/name_table.hpp"

namespace heddle::ptx {

/// The lists of targets that a function declares, by name.
struct TargetLists {
  explicit TargetLists(const Function& function);

  NameTable<const BranchTargets*> of_branches;
  NameTable<const CallTargets*> of_calls;
};

/// What the names in one function mean. The look-ups give null for an unknown name.
struct Names {
  const Function& function;
  std::function<const Variable*(const std::string&)> variable;
  std::function<const Function*(const std::string&)> callee;
  TargetLists lists{function};
};

struct CallParts {
  std::span<const Element> results;
  const Operand* callee = nullptr;  ///< a function's name, or a register that holds its address
  std::span<const Element> arguments;
  const Symbol* targets = nullptr;  ///< of a call through a register
};

/// None where the operands are not those of a call.
[[nodiscard]] std::optional<CallParts> parts_of_call(const Instruction& call);

/// Whether the call's results and arguments suit these.
[[nodiscard]] bool call_fits(const CallParts& call, const Function& callee, const Names& names);

/// What is wrong with the instruction's guard or operands, by the roles of its row in the table.
[[nodiscard]] std::optional<std::string> fault_in(const Instruction& instruction,
                                                  const Names& names);

}  // namespace heddle::ptx
