#pragma once

// What compiled segments and the code that calls them agree on. Compiled code holds no host
// address: it reaches everything through these.

#include <cstddef>
#include <cstdint>
#include <string>

#include "backend/cpu/graph.hpp"
#include "backend/host/block.hpp"
#include "backend/host/matrix_operation.hpp"

namespace heddle::cpu {

/// Lanes of one gang that stand at one point. A gang is one strand unless its lanes stop apart.
struct Strand {
  PointId point;
  host::Lanes lanes;
  host::Lanes siblings;  ///< the gang's lanes that are in other strands
  std::uint32_t gang;
  std::byte* frame;
};

/// Stand in the place of a point.
enum Verdict : PointId {
  exited = 0xffff'ff00,
  scattered,  ///< the strands are at different points
  // These end the segment at once.
  stopped,
  trapped,
  misaligned,
  strayed,
};

/// Room for the largest factor of a product as f32, and a tile more, which spreads them over the
/// sets of a cache.
using WidenedFactor = std::array<host::Tile, 17>;
constexpr std::size_t most_widened_factors = 12;

/// Calls out of compiled code. A step is named by its index.
struct Services {
  /// A step's meaning, or its library call, for one lane.
  host::Bits (*compute)(Services*, std::uint32_t step, host::Bits, host::Bits, host::Bits,
                        host::Bits);
  /// With `atomic`.
  void (*update)(Services*, std::uint32_t step, void* address);
  /// On `warp`.
  void (*exchange)(Services*, std::uint32_t step, host::Lanes present);
  /// On `operands`, for that warp of the block.
  void (*matrix)(Services*, std::uint32_t step, std::uint32_t warp);
  /// On the rows of `operands`, of which the first gets the result. Gives 1 if it has trapped.
  std::uint32_t (*async)(Services*, std::uint32_t step, host::Lanes present);
  /// Makes a strand of some of `parent`'s lanes, and gives its frame: a copy of the parent's.
  std::byte* (*fork)(Services*, const Strand* parent, PointId point, host::Lanes lanes);
  host::Bits (*clock)(Services*);

  std::uint32_t failed_step;
  alignas(64) std::array<std::uint64_t, host::warp_size> addresses;  ///< of a gather or a scatter
  host::AtomicValues atomic;
  host::WarpExchange warp;
  host::WarpOperands operands;
  alignas(64) std::array<WidenedFactor, most_widened_factors> factors;
};

/// Runs `count` strands, at least one, from the segment's point to their next. Gives that point if
/// they all have the same, else a `Verdict`.
using SegmentFunction = PointId (*)(const host::BlockContext* context, const std::byte* arguments,
                                    Services* services, Strand* strands, std::uint32_t count);

[[nodiscard]] inline std::string segment_name(PointId point) {
  return "segment" + std::to_string(point);
}

}  // namespace heddle::cpu
