#pragma once

// A compiler that runs work-items as vector lanes cannot see a stride through sums that may wrap,
// and gathers. So the registers behind a shared address each get a *base*: the low 32 bits of the
// register are those of `base + stride * %tid.x`, and the access adds the two in 64 bits.

#include <cstdint>
#include <vector>

#include "backend/host/code.hpp"

namespace heddle::opencl {

/// Of the low 32 bits of a step's result in each of its sources; 0 where there is no such factor.
[[nodiscard]] std::vector<std::uint32_t> linear_factors(const host::Step& step);

/// By register; 0 for one that has no base. Each is small enough that the sum cannot wrap.
[[nodiscard]] std::vector<std::int32_t> find_strides(const host::Code& code);

}  // namespace heddle::opencl
