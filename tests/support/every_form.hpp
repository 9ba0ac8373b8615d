#pragma once

#include <vector>

#include "heddle/ptx/module.hpp"

namespace heddle::test {

/// Every spelling of `opcode` that the instruction table admits, up to 1,000 from all over each
/// row.
[[nodiscard]] std::vector<ptx::Form> every_form(ptx::Opcode opcode);

/// One module for each lowest version and target. Its kernel `forms` returns at once, and then has
/// all the forms that need just those.
[[nodiscard]] std::vector<ptx::Module> modules_of_every_form();

}  // namespace heddle::test
