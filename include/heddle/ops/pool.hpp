#pragma once

#include <optional>

#include "heddle/stream.hpp"

namespace heddle::ops {

/// `2`, or `{3, 2}`.
struct HeightWidth {
  HeightWidth(int both) : height(both), width(both) {}
  HeightWidth(int rows, int columns) : height(rows), width(columns) {}
  int height;
  int width;
};

struct PoolOptions {
  HeightWidth kernel;
  std::optional<HeightWidth> stride;  ///< by default the kernel
  HeightWidth padding = 0;            ///< at most half of the kernel
};

/// Over the last two axes. Padding never wins a maximum, and counts as zeros in an average.
void max_pool2d(const Stream& stream, const AnyView& x, const AnyView& out,
                const PoolOptions& options, CallSite site = CallSite::here());
void avg_pool2d(const Stream& stream, const AnyView& x, const AnyView& out,
                const PoolOptions& options, CallSite site = CallSite::here());

}  // namespace heddle::ops
