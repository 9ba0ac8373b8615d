#pragma once

#include <vector>

#include "heddle/check.hpp"

namespace heddle::cli {

/// Whether the launch was also stopped, by something that is none of its findings.
[[nodiscard]] bool has_another_cause(const CheckError& error);

/// Adds the error's findings, apart from bugs that are there already.
void collect(const CheckError& error, std::vector<Finding>& findings);

/// On standard error.
void print_findings(const std::vector<Finding>& findings);

}  // namespace heddle::cli
