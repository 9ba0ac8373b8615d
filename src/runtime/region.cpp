// The layout of views. Every change of layout is checked here, so that nothing else need doubt
// that a view's elements lie inside its allocation.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "heddle/buffer.hpp"
#include "runtime/access.hpp"

namespace heddle {
namespace {

constexpr std::size_t max_bytes = std::numeric_limits<std::ptrdiff_t>::max();

/// With signs, because a huge extent is most often a negative one.
std::string to_string(const Shape& shape) {
  const std::vector<std::ptrdiff_t> extents(shape.begin(), shape.end());
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

[[noreturn]] void refuse(CallSite site, std::string cause) {
  fail(ErrorCode::invalid_argument, std::move(cause), {.location = site});
}

/// The number of elements. Even beside an extent of 0 the others must have a product, for the
/// strides' sake.
std::size_t checked_count(const Shape& shape, std::size_t element_bytes, CallSite site) {
  std::size_t room = max_bytes / element_bytes;
  std::size_t count = 1;
  for (const std::size_t extent : shape) {
    if (extent > max_bytes)
      refuse(site, "the shape " + to_string(shape) + " has a negative extent");
    if (extent > room) {
      fail(ErrorCode::limit_exceeded,
           fmt::format("the shape {} has more bytes than an address can count", to_string(shape)),
           {.location = site});
    }
    room /= std::max<std::size_t>(extent, 1);
    count *= extent;
  }
  return count;
}

Strides contiguous_strides(const Shape& shape) {
  Strides strides = shape;
  std::size_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::size_t>(shape[axis], 1);
  }
  return strides;
}

/// Whether a layout with at least one element stays below `limit`. Nothing here can overflow.
bool stays_below(const Shape& shape, const Strides& strides, std::size_t offset,
                 std::size_t limit) {
  if (offset >= limit) return false;
  std::size_t room = limit - 1 - offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t steps = shape[axis] - 1;
    if (steps != 0 && strides[axis] > room / steps) return false;
    room -= steps * strides[axis];
  }
  return true;
}

void check_axis(const Shape& shape, std::size_t axis, CallSite site) {
  if (axis < shape.size()) return;
  refuse(site, fmt::format("a view of shape {} has no axis {}", to_string(shape), axis));
}

void check_contiguous(const detail::Region& region, CallSite site) {
  if (region.is_contiguous()) return;
  refuse(site, fmt::format("a view of shape {} and strides {} is not contiguous, so it cannot take "
                           "another shape",
                           to_string(region.shape()), to_string(region.strides())));
}

}  // namespace

namespace detail {

Region::Region(Device device, std::shared_ptr<Storage> storage, std::size_t element_bytes,
               Shape shape, CallSite site)
    : device_(std::move(device)),
      storage_(std::move(storage)),
      element_bytes_(element_bytes),
      shape_(std::move(shape)),
      strides_(contiguous_strides(shape_)),
      size_(checked_count(shape_, element_bytes, site)) {}

std::uint64_t Region::address() const { return empty() ? 0 : Access::place(*this).address(); }

void Region::summarize() {
  size_ = 1;
  is_contiguous_ = true;
  for (std::size_t axis = rank(); axis-- > 0;) {
    if (shape_[axis] != 1 && strides_[axis] != size_) is_contiguous_ = false;
    size_ *= shape_[axis];
  }
  if (empty()) is_contiguous_ = true;
}

void Region::narrow(std::size_t begin, std::size_t end, SliceOptions options, CallSite site) {
  const auto [axis, step] = options;
  check_axis(shape_, axis, site);
  if (step == 0 || step > max_bytes) refuse(site, "the step of a slice must be at least 1");
  if (begin > end || end > shape_[axis]) {
    refuse(site, fmt::format("the slice from {} to {} does not lie within axis {} of shape {}",
                             static_cast<std::ptrdiff_t>(begin), static_cast<std::ptrdiff_t>(end),
                             axis, to_string(shape_)));
  }
  shape_[axis] = begin == end ? 0 : (end - begin - 1) / step + 1;
  if (!empty() && begin != end) offset_ += begin * strides_[axis];
  if (shape_[axis] > 1) strides_[axis] *= step;
  summarize();
}

void Region::reverse_axes() {
  std::ranges::reverse(shape_);
  std::ranges::reverse(strides_);
  summarize();
}

void Region::swap_axes(std::size_t first, std::size_t second, CallSite site) {
  check_axis(shape_, first, site);
  check_axis(shape_, second, site);
  std::swap(shape_[first], shape_[second]);
  std::swap(strides_[first], strides_[second]);
  summarize();
}

void Region::set_shape(Shape shape, CallSite site) {
  check_contiguous(*this, site);
  if (const std::size_t count = checked_count(shape, element_bytes_, site); count != size_) {
    refuse(site, fmt::format("a view of {} elements cannot take the shape {}, which has {}", size_,
                             to_string(shape), count));
  }
  strides_ = contiguous_strides(shape);
  shape_ = std::move(shape);
}

void Region::set_layout(Shape shape, Strides strides, std::size_t offset, CallSite site) {
  check_contiguous(*this, site);
  if (shape.size() != strides.size()) {
    refuse(site, fmt::format("the shape {} and the strides {} differ in length", to_string(shape),
                             to_string(strides)));
  }
  const bool has_elements = checked_count(shape, element_bytes_, site) != 0;
  if (has_elements ? !stays_below(shape, strides, offset, size_) : offset > size_) {
    refuse(site, fmt::format("the shape {} with strides {} and offset {} reaches outside a view of "
                             "{} elements",
                             to_string(shape), to_string(strides), offset, size_));
  }
  shape_ = std::move(shape);
  strides_ = std::move(strides);
  offset_ += offset;
  summarize();
}

void Region::fill_gaps() {
  std::size_t length = 1;
  for (std::size_t axis = 0; axis < rank(); ++axis) length += (shape_[axis] - 1) * strides_[axis];
  shape_.assign(1, empty() ? 0 : length);
  strides_.assign(1, 1);
  summarize();
}

void Region::split_elements(std::size_t part_bytes) {
  const std::size_t parts = element_bytes_ / part_bytes;
  for (std::size_t& stride : strides_) stride *= parts;
  shape_.push_back(parts);
  strides_.push_back(1);
  offset_ *= parts;
  element_bytes_ = part_bytes;
  summarize();
}

}  // namespace detail

void AnyView::check_type(ElementType wanted, CallSite site) const {
  if (wanted == type_) return;
  refuse(site,
         fmt::format("a view of {} was taken for one of {}", name_of(type_), name_of(wanted)));
}

}  // namespace heddle
