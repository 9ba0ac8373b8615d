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
template <detail::Word T = int>
[[nodiscard]] Val<T> global_index(CallSite site = CallSite::here()) {
  return Val<T>(detail::position_in_grid(detail::traced_type<T>(), site));
}

/// Waits for every thread of the block, and makes their stores visible to each other. All threads
/// that have not exited must reach the same barrier.
void barrier(CallSite site = CallSite::here());

/// A `barrier()` that also tells whether `condition` holds in any thread, in all, or in how many.
Val<bool> barrier_any(detail::In<bool> condition);
Val<bool> barrier_all(detail::In<bool> condition);
Val<int> barrier_count(detail::In<bool> condition);

/// Waits until `threads` threads, in whole warps, have come to the barrier `number`. That is from
/// 0 to 15, and `barrier()` uses 0.
void barrier(detail::In<int> number, detail::In<int> threads);
/// Counts as having come to that barrier, and does not wait.
void barrier_arrive(detail::In<int> number, detail::In<int> threads);

/// A `barrier()` for every thread of the grid. The launch must be cooperative.
void grid_barrier(CallSite site = CallSite::here());

}  // namespace heddle
