#pragma once

// LLVM's time grows faster than a function's length, so a long kernel is cut into chunks. Lanes
// that go from one chunk into another stop at a point, and so no segment is long.

#include <cstdint>
#include <vector>

#include "backend/host/basic_blocks.hpp"

namespace heddle::cpu {

/// In the units of `weight_of`.
constexpr std::uint32_t usual_chunk_size = 256;

/// Roughly what the step costs LLVM, where plain arithmetic costs 1.
[[nodiscard]] std::uint32_t weight_of(const host::Step& step);

/// Where a basic block lies.
struct ChunkPlace {
  std::uint32_t chunk = 0;
  /// Lanes that pause at lower turns go on first, so that they catch up with the others.
  std::uint32_t turn = 0;
  bool yields = false;  ///< it heads a loop that may be waiting for another thread
  bool sweeps = false;  ///< it heads a loop in which lanes pause at each turn
  bool exits = false;   ///< it does nothing but exit
};

struct Chunks {
  std::vector<host::BasicBlock> blocks;
  std::vector<ChunkPlace> places;  ///< by block
};

/// Aims at chunks of `size`, but makes them up to 16 times as large to keep a loop or a branch
/// whole. A stretch between two barriers that is short enough is not cut.
[[nodiscard]] Chunks cut_into_chunks(const host::Code& code, std::uint32_t size);

}  // namespace heddle::cpu
