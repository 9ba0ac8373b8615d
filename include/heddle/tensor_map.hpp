#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "heddle/buffer.hpp"
#include "heddle/detail/argument_type.hpp"
#include "heddle/swizzle.hpp"

namespace heddle {

struct TensorMapOptions {
  Swizzle swizzle = Swizzle::none;  ///< of a box in shared memory
  Shape steps;  ///< along each axis, a box takes every n-th element; 1 by default, and at most 8
  bool fill_with_nan = false;  ///< what lies outside the view reads as NaN, and not as zero
  bool round_to_tf32 = false;  ///< for f32, as it is loaded
};

/// Describes a view to a kernel's bulk tensor copies, which move one box of it at a time. A kernel
/// takes it by value. It keeps the view's memory alive, and so does a launch.
class TensorMap {
 public:
  /// `view` has 1 to 5 axes, the last of them contiguous, and its start and other strides are
  /// multiples of 16 bytes. `box` has an extent from 1 to 256 for each axis.
  TensorMap(const AnyView& view, const Shape& box, const TensorMapOptions& options = {},
            CallSite site = CallSite::here());

  [[nodiscard]] const AnyView& view() const { return view_; }
  /// The device's own encoding: on a GPU, a `CUtensorMap`.
  [[nodiscard]] std::span<const std::byte, detail::tensor_map_bytes> bytes() const {
    return bytes_;
  }

 private:
  AnyView view_;
  std::array<std::byte, detail::tensor_map_bytes> bytes_;
};

}  // namespace heddle
