#pragma once

#include <array>
#include <optional>

#include "ops/fft/pass.hpp"

namespace heddle::ops::fourier {

/// The transform of the middle axis of `[outer, n, inner]`.
struct Axis {
  Size outer = 1, n = 1, inner = 1;
  bool is_inverse = false;
};

/// Turns transforms into passes. They share its scratch memory.
class Planner {
 public:
  Planner(Plan& plan, ElementType type, bool is_cpu_shaped);

  /// Both arrays are contiguous, and may be one.
  void transform(const Axis& axis, Signal source, Signal target);

 private:
  [[nodiscard]] std::vector<int> radices_of(const Axis& axis) const;
  /// The forward transform of a smooth length, from the source of `ends` to its target.
  void launch_passes(const Axis& axis, const Pass& ends);
  /// Bluestein's algorithm.
  void convolve(const Axis& axis, Pass ends);
  /// An array that is not the one that the last call gave.
  [[nodiscard]] Signal next_scratch(const Axis& axis);

  Plan& plan_;
  ElementType type_;
  bool is_cpu_shaped_;
  Variant variant_;
  std::array<std::optional<Array>, 2> scratch_;
};

}  // namespace heddle::ops::fourier
