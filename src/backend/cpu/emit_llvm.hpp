#pragma once

#include <string>

#include "backend/cpu/gang_values.hpp"
#include "backend/cpu/note.hpp"

namespace heddle::cpu {

/// A module of LLVM IR with one `SegmentFunction` for each point that has a segment.
[[nodiscard]] std::string emit_llvm(const Plan& plan, std::vector<Note>* notes = nullptr);

}  // namespace heddle::cpu
