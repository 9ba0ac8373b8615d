#pragma once

// What `--json` gives of the `check` device.

#include <vector>

#include "cli/json.hpp"
#include "heddle/check.hpp"

namespace heddle::cli {

[[nodiscard]] Json to_json(const std::vector<Finding>& findings);
[[nodiscard]] Json to_json(const std::vector<LineProfile>& lines);

}  // namespace heddle::cli
