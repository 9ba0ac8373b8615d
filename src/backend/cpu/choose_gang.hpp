#pragma once

#include "backend/cpu/thread_values.hpp"

namespace heddle::cpu {

/// The way of dealing threads to gangs that is estimated to run the block fastest. `width_hint` is
/// followed unless it is 0 or the kernel needs whole warps.
[[nodiscard]] Gang choose_gang(const Graph& graph, ThreadValues& threads, Dim3 block,
                               int width_hint);

/// An unrolled gather or scatter takes LLVM as long as a hundred other instructions. Gives the
/// least loop depth from which all can be unrolled in a bearable time.
[[nodiscard]] int choose_unrolling_depth(const Graph& graph, const LaneFacts& facts,
                                         const KnownLanes& known, const Gang& gang);

/// Whether the blocks are tiles whose threads have nothing to do with one another, and read and
/// write along the tile's rows. Memory is faster over a long row than over many short ones.
[[nodiscard]] bool gains_by_rows(const Graph& graph, const LaneFacts& facts, Dim3 block);

}  // namespace heddle::cpu
