#pragma once

#include <vector>

#include "heddle/check.hpp"

namespace heddle::cli {

/// As a table on standard output, with a last row of totals.
void print_profile(const std::vector<LineProfile>& lines);

}  // namespace heddle::cli
