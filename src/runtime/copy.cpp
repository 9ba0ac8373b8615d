#include "runtime/copy.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "runtime/access.hpp"

namespace heddle::runtime {
namespace {

using detail::Access;

// A copy from a GPU has a fixed cost of several microseconds, so a download reads across gaps
// this small, in windows this large.
constexpr std::size_t max_gap_bytes = std::size_t{16} << 10;
constexpr std::size_t max_window_bytes = std::size_t{1} << 20;

/// Strides are in bytes.
struct Axis {
  std::size_t extent;
  std::size_t device_stride;
  std::size_t host_stride;
};

/// Calls `visit(device_offset, host_offset)` for each index, the first axis changing fastest.
template <class Visit>
void walk(std::span<const Axis> axes, const Visit& visit, std::size_t device = 0,
          std::size_t host = 0) {
  if (axes.empty()) return visit(device, host);
  const Axis& axis = axes.back();
  for (std::size_t i = 0; i < axis.extent; ++i) {
    walk(axes.first(axes.size() - 1), visit, device + i * axis.device_stride,
         host + i * axis.host_stride);
  }
}

/// A view as runs of adjacent device bytes. The axes are in the order of their device strides.
struct Runs {
  explicit Runs(const detail::Region& view)
      : element_bytes(Access::element_bytes(view)), bytes(element_bytes) {
    std::vector<Axis> axes;
    std::size_t host_stride = element_bytes;
    for (std::size_t i = view.rank(); i-- > 0;) {
      const std::size_t extent = view.shape()[i];
      if (extent > 1) axes.push_back({extent, view.strides()[i] * element_bytes, host_stride});
      host_stride *= extent;
    }
    std::ranges::sort(axes, {}, &Axis::device_stride);
    for (const Axis& axis : axes) {
      if (between.empty() && axis.device_stride == bytes) {
        within.push_back(axis);
        is_in_host_order = is_in_host_order && axis.host_stride == bytes;
        bytes *= axis.extent;
      } else {
        between.push_back(axis);
      }
    }
  }

  /// The distance from the first byte past the last, over the axes that leave no larger gap.
  [[nodiscard]] std::size_t reach(std::size_t max_gap) const {
    std::size_t span = bytes;
    for (const Axis& axis : between) {
      if (axis.device_stride > span && axis.device_stride - span > max_gap) break;
      span += (axis.extent - 1) * axis.device_stride;
    }
    return span;
  }

  [[nodiscard]] bool overlap() const {
    std::size_t span = bytes;
    std::size_t total = bytes;
    bool interleaved = false;
    for (const Axis& axis : between) {
      interleaved = interleaved || axis.device_stride < span;
      span += (axis.extent - 1) * axis.device_stride;
      total *= axis.extent;
    }
    if (!interleaved) return false;
    if (total > span) return true;
    std::vector<std::size_t> starts;
    walk(between, [&](std::size_t device, std::size_t /*host*/) { starts.push_back(device); });
    std::ranges::sort(starts);
    return std::ranges::adjacent_find(
               starts, [&](std::size_t a, std::size_t b) { return b - a < bytes; }) != starts.end();
  }

  std::size_t element_bytes;
  std::size_t bytes;             ///< of one run
  bool is_in_host_order = true;  ///< whether a run is adjacent bytes on the host too
  std::vector<Axis> within;
  std::vector<Axis> between;
};

}  // namespace

void upload(backend::Queue& queue, std::span<const std::byte> from, const detail::Region& to,
            CallSite site) {
  const backend::Place start = Access::place(to);
  if (to.is_contiguous()) return queue.upload(start, from);

  const Runs runs(to);
  if (runs.overlap()) {
    fail(ErrorCode::invalid_argument, "cannot upload into a view whose elements overlap",
         {.location = site});
  }
  std::vector<std::byte> gathered(runs.is_in_host_order ? 0 : runs.bytes);
  walk(runs.between, [&](std::size_t run_on_device, std::size_t run_on_host) {
    const backend::Place place = {start.memory, start.offset + run_on_device};
    if (runs.is_in_host_order) return queue.upload(place, from.subspan(run_on_host, runs.bytes));
    walk(runs.within, [&](std::size_t device, std::size_t host) {
      std::memcpy(&gathered[device], &from[run_on_host + host], runs.element_bytes);
    });
    queue.upload(place, gathered);
  });
}

void download(backend::Queue& queue, const detail::Region& from, std::span<std::byte> to) {
  const backend::Place start = Access::place(from);
  if (from.is_contiguous()) return queue.download(to, start);

  const Runs runs(from);
  const std::size_t end = runs.reach(SIZE_MAX);
  const std::size_t window_bytes =
      std::max(runs.bytes, std::min(runs.reach(max_gap_bytes), max_window_bytes));
  std::vector<std::byte> window;
  std::size_t window_start = 0;
  walk(runs.between, [&](std::size_t run_on_device, std::size_t run_on_host) {
    if (run_on_device < window_start || run_on_device + runs.bytes > window_start + window.size()) {
      window_start = run_on_device;
      window.resize(std::min(window_bytes, end - window_start));
      queue.download(window, {start.memory, start.offset + window_start});
    }
    const std::byte* run = &window[run_on_device - window_start];
    if (runs.is_in_host_order) {
      std::memcpy(&to[run_on_host], run, runs.bytes);
      return;
    }
    walk(runs.within, [&](std::size_t device, std::size_t host) {
      std::memcpy(&to[run_on_host + host], run + device, runs.element_bytes);
    });
  });
}

}  // namespace heddle::runtime
