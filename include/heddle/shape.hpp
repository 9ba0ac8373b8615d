#pragma once

#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

namespace heddle {

/// The extent of each axis, the outermost first: `{rows, columns}`, from integers of any type.
struct Shape : std::vector<std::size_t> {
  Shape() = default;
  Shape(std::vector<std::size_t> extents) : vector(std::move(extents)) {}
  Shape(std::integral auto first, std::integral auto... rest)
      : vector{static_cast<std::size_t>(first), static_cast<std::size_t>(rest)...} {}
};

/// The distance between neighbours along each axis, in elements.
using Strides = Shape;

struct SliceOptions {
  std::size_t axis = 0;
  std::size_t step = 1;
};

}  // namespace heddle
