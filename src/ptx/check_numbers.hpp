#pragma once

#include <optional>
#include <string>

#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

/// What is wrong with an operand that must be one of a few numbers. The operands fit their roles.
[[nodiscard]] std::optional<std::string> fault_in_numbers(const Instruction& instruction);

}  // namespace heddle::ptx
