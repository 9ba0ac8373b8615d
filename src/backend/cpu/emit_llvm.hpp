#pragma once

#include <string>

#include "backend/cpu/gang_values.hpp"

namespace heddle::cpu {

/// A module of LLVM IR with one `SegmentFunction` for each point that has a segment.
[[nodiscard]] std::string emit_llvm(const Plan& plan);

}  // namespace heddle::cpu
