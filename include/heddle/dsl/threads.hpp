#pragma once

#include "heddle/dsl/value.hpp"

namespace heddle {

namespace detail {
[[nodiscard]] Value position_in_grid(ptx::Type type, CallSite site);
}  // namespace detail

/// A position or an extent, in threads or in blocks.
struct Index3 {
  Val<int> x, y, z;
};

/// The thread's position in its block.
[[nodiscard]] Index3 thread_index(CallSite site = CallSite::here());
/// The block's position in the grid.
[[nodiscard]] Index3 block_index(CallSite site = CallSite::here());
[[nodiscard]] Index3 block_size(CallSite site = CallSite::here());
[[nodiscard]] Index3 grid_size(CallSite site = CallSite::here());

/// The thread's position in the whole grid, along x. Use a 64-bit `T` from 2³¹ threads up.
template <detail::Integer T = int>
  requires(sizeof(T) >= 4)
[[nodiscard]] Val<T> global_index(CallSite site = CallSite::here()) {
  return Val<T>(detail::position_in_grid(detail::traced_type<T>(), site));
}

/// Waits for every thread of the block, and makes their stores visible to each other. All threads
/// that have not exited must reach the same barrier.
void barrier(CallSite site = CallSite::here());

}  // namespace heddle
