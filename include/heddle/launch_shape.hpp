#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "heddle/dim3.hpp"
#include "heddle/location.hpp"

namespace heddle {

/// A launch spelt out: `{.grid = {4}, .block = {16, 16}}`. No extent may be 0.
struct LaunchShape {
  Dim3 grid = {};
  Dim3 block = {0, 0, 0};        ///< must be given, so that `{4, 256}` is not taken for a grid
  std::size_t shared_bytes = 0;  ///< dynamic shared memory, for each block
  /// All blocks are resident at once, so they may wait for the whole grid. The most that can be
  /// is `Occupancy::resident_blocks`.
  bool cooperative = false;
  /// Blocks that run at once, and reach each other's shared memory: 8 at most, from sm_90. It must
  /// divide the grid.
  Dim3 cluster = {};
  CallSite site = CallSite::here();
};

/// A launch of at least one thread for each element; see `cover`.
struct Cover {
  explicit Cover(std::array<std::int64_t, 3> counts, CallSite call_site)
      : elements(counts), site(call_site) {}

  /// With this block, in place of one that Heddle chooses.
  [[nodiscard]] Cover with_block(Dim3 threads) const {
    Cover result = *this;
    result.block = threads;
    return result;
  }

  [[nodiscard]] Cover with_shared_bytes(std::size_t bytes) const {
    Cover result = *this;
    result.shared_bytes = bytes;
    return result;
  }

  std::array<std::int64_t, 3> elements;  ///< along x, y and z
  std::optional<Dim3> block;
  std::size_t shared_bytes = 0;
  CallSite site;
};

/// Enough blocks for `x` by `y` by `z` threads. The last block along an axis may reach past the
/// count, so the kernel must test its index. Where a count is 0, nothing is launched.
[[nodiscard]] inline Cover cover(std::int64_t x, std::int64_t y = 1, std::int64_t z = 1,
                                 CallSite site = CallSite::here()) {
  return Cover({x, y, z}, site);
}

}  // namespace heddle
