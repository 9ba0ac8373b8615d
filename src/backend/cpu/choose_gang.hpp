#pragma once

#include "backend/cpu/classify_lanes.hpp"

namespace heddle::cpu {

/// The way of dealing threads to gangs that is estimated to run the block fastest. `width_hint` is
/// followed unless it is 0 or the kernel needs whole warps.
[[nodiscard]] Gang choose_gang(const Graph& graph, Dim3 block, int width_hint);

}  // namespace heddle::cpu
