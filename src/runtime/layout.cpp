#include "runtime/layout.hpp"

#include <algorithm>
#include <vector>

#include "runtime/access.hpp"

namespace heddle::runtime {
namespace {

using detail::Access;
using Axis = backend::Copy::Axis;

std::size_t reach_in_bytes(const detail::Region& view) {
  std::size_t last = 0;
  for (std::size_t i = 0; i < view.rank(); ++i) last += (view.shape()[i] - 1) * view.strides()[i];
  return (last + 1) * Access::element_bytes(view);
}

}  // namespace

backend::Copy plan_copy(const detail::Region& from, const detail::Region& to) {
  const std::size_t element_bytes = Access::element_bytes(to);
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < to.rank(); ++i) {
    if (to.shape()[i] == 1) continue;
    axes.push_back(
        {to.shape()[i], from.strides()[i] * element_bytes, to.strides()[i] * element_bytes});
  }
  std::ranges::sort(axes, {}, &Axis::to_stride);

  // The run is the innermost axis, of single bytes. Each axis that only continues the last joins
  // it.
  std::vector<Axis> joined = {{element_bytes, 1, 1}};
  for (const Axis& axis : axes) {
    Axis& last = joined.back();
    if (axis.from_stride == last.extent * last.from_stride &&
        axis.to_stride == last.extent * last.to_stride) {
      last.extent *= axis.extent;
    } else {
      joined.push_back(axis);
    }
  }
  return {.run_bytes = joined.front().extent, .axes = {joined.begin() + 1, joined.end()}};
}

bool repeats_elements(const detail::Region& view) {
  if (view.is_contiguous()) return false;
  if (view.size_bytes() > reach_in_bytes(view)) return true;

  const backend::Copy runs = plan_copy(view, view);
  std::size_t reach = runs.run_bytes;
  bool is_interleaved = false;
  for (const Axis& axis : runs.axes) {
    is_interleaved = is_interleaved || axis.to_stride < reach;
    reach += (axis.extent - 1) * axis.to_stride;
  }
  if (!is_interleaved) return false;

  std::vector<std::size_t> starts = {0};
  starts.reserve(view.size_bytes() / runs.run_bytes);
  for (const Axis& axis : runs.axes) {
    const std::size_t inner = starts.size();
    for (std::size_t i = inner; i < inner * axis.extent; ++i) {
      starts.push_back(starts[i - inner] + axis.to_stride);
    }
  }
  std::ranges::sort(starts);
  const auto collide = [&](std::size_t a, std::size_t b) { return b - a < runs.run_bytes; };
  return std::ranges::adjacent_find(starts, collide) != starts.end();
}

bool may_overlap(const detail::Region& first, const detail::Region& second) {
  // By address, because borrowed and adopted memory may be another view's too.
  return first.address() < second.address() + reach_in_bytes(second) &&
         second.address() < first.address() + reach_in_bytes(first);
}

}  // namespace heddle::runtime
