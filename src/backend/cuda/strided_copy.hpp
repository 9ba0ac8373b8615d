#pragma once

// The driver copies at most three axes, and only under rules for their pitches. This kernel copies
// any layout in one launch, with a thread for each word.

#include "backend/backend.hpp"

namespace heddle::cuda {

[[nodiscard]] Program strided_copy_program();

/// The launch that makes the copy, without its kernel. The copy has axes.
[[nodiscard]] backend::Launch strided_copy_launch(const backend::Copy& copy);

}  // namespace heddle::cuda
