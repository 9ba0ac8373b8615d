#pragma once

#include <vector>

#include "heddle/ptx/form.hpp"

namespace heddle::test {

/// Every spelling of `opcode` that the instruction table admits, up to 1,000 from all over each
/// row.
[[nodiscard]] std::vector<ptx::Form> every_form(ptx::Opcode opcode);

}  // namespace heddle::test
