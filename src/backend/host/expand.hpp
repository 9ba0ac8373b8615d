#pragma once

// Instructions that are written as several simpler steps. Each takes the values that the
// instruction reads.

#include <vector>

#include "backend/host/step_writer.hpp"

namespace heddle::host {

/// Gives both predicates of a `setp`.
[[nodiscard]] std::vector<Source> expand_setp(const ptx::Form& form, const std::vector<Source>& in,
                                              StepWriter& out);
[[nodiscard]] Source expand_set(const ptx::Form& form, const std::vector<Source>& in,
                                StepWriter& out);

/// `addc`, `subc`, `madc`, and whatever has `.cc`. `flag` is the predicate that holds the carry.
[[nodiscard]] Source expand_carry(const ptx::Form& form, const std::vector<Source>& in,
                                  Register flag, StepWriter& out);

/// `dp4a` and `dp2a`.
[[nodiscard]] Source expand_dot_product(const ptx::Form& form, const std::vector<Source>& in,
                                        StepWriter& out);

}  // namespace heddle::host
