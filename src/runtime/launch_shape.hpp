#pragma once

#include <cstdint>

#include "runtime/access.hpp"

namespace heddle::runtime {

/// `threads`, or fewer where the launch bounds allow fewer.
[[nodiscard]] std::uint32_t within_bounds(std::uint32_t threads, const ptx::LaunchBounds& bounds);

/// The shape's own; where it has none, that which the kernel requires.
[[nodiscard]] Dim3 cluster_of(const detail::LoadedKernel& kernel, const LaunchShape& shape);

/// The part of `check_shape` that is about one block.
void check_block(const detail::LoadedKernel& kernel, Dim3 block, std::size_t shared_bytes,
                 CallSite site);

/// Refuses what the device's limits or the kernel's launch bounds forbid.
void check_shape(const detail::LoadedKernel& kernel, const LaunchShape& shape);

/// A checked shape, whose grid is 0 where there is nothing to cover.
[[nodiscard]] LaunchShape shape_for(const detail::LoadedKernel& kernel, const Cover& cover);

}  // namespace heddle::runtime
