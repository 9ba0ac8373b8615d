#pragma once

#include <string>

#include "backend/cpu/gang_values.hpp"
#include "backend/cpu/note.hpp"

namespace heddle::cpu {

/// A module of LLVM IR with a `SegmentFunction` for each of `points`.
[[nodiscard]] std::string emit_llvm(const Plan& plan, std::span<const PointId> points,
                                    std::vector<Note>* notes);

/// For every point that has a segment.
[[nodiscard]] std::string emit_llvm(const Plan& plan);

}  // namespace heddle::cpu
