#pragma once

// Instructions that are written as several simpler steps. Each function takes the values that the
// instruction reads.

#include <vector>

#include "backend/host/step_writer.hpp"

namespace heddle::host {

[[nodiscard]] bool is_expanded(const ptx::Form& form);

/// Gives the results of a form that `is_expanded`. `carry` is the predicate that holds that flag.
[[nodiscard]] std::vector<Source> expand(const ptx::Instruction& instruction,
                                         const std::vector<Source>& in, Register carry,
                                         StepWriter& out);

/// Gives both predicates of a `setp`.
[[nodiscard]] std::vector<Source> expand_setp(const ptx::Form& form, const std::vector<Source>& in,
                                              StepWriter& out);

[[nodiscard]] Source expand_video(const ptx::Instruction& instruction,
                                  const std::vector<Source>& in, StepWriter& out);

}  // namespace heddle::host
