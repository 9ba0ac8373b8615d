#pragma once

#include <string>
#include <vector>

#include "backend/cpu/gang_values.hpp"
#include "backend/cpu/note.hpp"

namespace heddle::cpu {

struct Assembly {
  std::vector<std::string> objects;
  std::vector<Note> notes;
};

/// Writes the segments as modules of bounded size, and has LLVM compile those for the host on up to
/// `threads` threads, which have all ended when it returns.
[[nodiscard]] Assembly assemble_segments(const Plan& plan, int threads);

}  // namespace heddle::cpu
