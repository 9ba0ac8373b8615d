#pragma once

// The table of heddle/ptx/specials.def.

#include <vector>

#include "heddle/ptx/operand.hpp"
#include "ptx/requirements.hpp"

namespace heddle::ptx {

[[nodiscard]] int bits_of(Special special);
[[nodiscard]] Requirements requirements_of(Special special);
[[nodiscard]] std::vector<Special> all_specials();

}  // namespace heddle::ptx
