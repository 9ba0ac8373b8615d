#pragma once

#include <functional>
#include <optional>
#include <string>

#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

/// What the names in one function mean. The look-ups give null for an unknown name.
struct Names {
  const Function& function;
  std::function<const Variable*(const std::string&)> variable;
  std::function<const Function*(const std::string&)> callee;
};

struct CallParts {
  const Group* results = nullptr;  ///< null where there are none
  const Symbol* callee = nullptr;
  const Group* arguments = nullptr;  ///< null where there are none
};

/// None where the operands are not those of a direct call.
[[nodiscard]] std::optional<CallParts> parts_of_call(const Instruction& call);

/// What is wrong with the instruction's guard or operands, by the roles of its row in the table.
[[nodiscard]] std::optional<std::string> fault_in(const Instruction& instruction,
                                                  const Names& names);

}  // namespace heddle::ptx
