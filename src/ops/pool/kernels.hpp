#pragma once

// Each takes `x`, `out`, `count`, `area` and `is_max`, and for both of the axes `y` and `x`:
// `size_`, `out_`, `window_`, `stride_` and `padding_`. `is_unrolled` says that the window is
// fixed.

#include "heddle/ops/operands.hpp"

namespace heddle::ops {

/// A thread for each result.
template <class T>
void gpu_pool(const Operands& in);

inline constexpr int pooled_band = 16;
/// Of the input, in elements.
inline constexpr int longest_pooled_strip = 4096;

/// A block of one gang takes `pooled_band` rows of `strip` results. It also takes `strips`, their
/// number in a row, and `rows`, that of the rows in all of `x`.
template <class T>
void cpu_pool(const Operands& in);

}  // namespace heddle::ops
