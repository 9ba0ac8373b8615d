#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "heddle/explain.hpp"

namespace heddle::cpu {

/// The emitter's notes, by source line. At this block the kernel must take the vector path.
[[nodiscard]] std::vector<SlowLine> slow_lines_of(backend::Kernel& kernel, Dim3 block);

}  // namespace heddle::cpu
