#pragma once

// What a device computes for each form, against the meanings that the interpreter runs.

#include <cstdint>
#include <vector>

#include "heddle/ptx/form.hpp"
#include "heddle/stream.hpp"

namespace heddle::test {

/// The computing forms that lowering does not take apart, but for most approximations.
[[nodiscard]] std::vector<ptx::Form> plain_forms();

/// On corner values and random ones, in blocks of that many threads.
void compare_with_meanings(const std::vector<ptx::Form>& forms, const Device& device,
                           std::uint32_t threads);

/// The bounds are the ISA's.
void expect_approximations_within_bounds(const Device& device);

}  // namespace heddle::test
