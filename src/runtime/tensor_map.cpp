// The driver answers every mistake with "invalid value". So each of its rules is checked here, on
// every device.

#include "heddle/tensor_map.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "base/rounding.hpp"
#include "runtime/access.hpp"

namespace heddle {
namespace {

constexpr std::size_t max_rank = 5;
constexpr std::size_t alignment = 16;
constexpr std::size_t max_extent = std::size_t{1} << 32;
constexpr std::size_t stride_limit = std::size_t{1} << 40;
constexpr std::size_t max_box_extent = 256;
constexpr std::size_t max_step = 8;
constexpr std::size_t max_box_bytes = std::size_t{227} << 10;

class Request {
 public:
  Request(const AnyView& view, const Shape& box, const TensorMapOptions& options, CallSite site)
      : view_(view), box_(box), options_(options), site_(site), size_(size_of(view.type())) {}

  [[nodiscard]] backend::TensorLayout lay_out() const {
    check_view();
    check_box();
    check_options();
    backend::TensorLayout layout = {.address = view_.address(),
                                    .type = view_.type(),
                                    .swizzle = options_.swizzle,
                                    .fill_with_nan = options_.fill_with_nan,
                                    .round_to_tf32 = options_.round_to_tf32};
    layout.axes.reserve(view_.rank());
    for (std::size_t axis = view_.rank(); axis-- > 0;) {
      layout.axes.push_back({.extent = view_.shape()[axis],
                             .stride_bytes = stride_of(axis, layout.axes),
                             .box = static_cast<std::uint32_t>(box_[axis]),
                             .step = static_cast<std::uint32_t>(step(axis))});
    }
    return layout;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason, std::string remedy = {}) const {
    fail(ErrorCode::invalid_argument,
         fmt::format("a view of {} with shape [{}] and strides [{}] cannot have a tensor map with "
                     "the box [{}]: {}",
                     name_of(view_.type()), fmt::join(view_.shape(), ", "),
                     fmt::join(view_.strides(), ", "), fmt::join(box_, ", "), reason),
         {.location = site_, .remedy = std::move(remedy)});
  }

  [[nodiscard]] std::size_t step(std::size_t axis) const {
    return options_.steps.empty() ? 1 : options_.steps[axis];
  }

  void check_view() const {
    if (view_.rank() < 1 || view_.rank() > max_rank) refuse("it must have 1 to 5 axes");
    for (const std::size_t extent : view_.shape()) {
      if (extent < 1 || extent > max_extent) refuse("each extent must be from 1 to 2^32");
    }
    if (view_.address() % alignment != 0) refuse("it must start at a multiple of 16 bytes");
    if (view_.shape().back() > 1 && view_.strides().back() != 1) {
      refuse("its last axis must be contiguous", "Transpose it.");
    }
  }

  void check_box() const {
    if (box_.size() != view_.rank()) refuse("the box must have an extent for each axis");
    if (!options_.steps.empty() && options_.steps.size() != view_.rank()) {
      refuse("there must be a step for each axis, or none");
    }
    std::size_t bytes = size_;
    for (std::size_t axis = 0; axis < box_.size(); ++axis) {
      if (box_[axis] < 1 || box_[axis] > max_box_extent) {
        refuse("each extent of the box must be from 1 to 256");
      }
      if (step(axis) < 1 || step(axis) > max_step) refuse("each step must be from 1 to 8");
      bytes *= round_up(box_[axis], step(axis)) / step(axis);
    }
    if (step(box_.size() - 1) != 1) refuse("the step along the last axis must be 1");
    if (box_.back() * size_ % alignment != 0) {
      refuse("a row of the box must be a multiple of 16 bytes");
    }
    if (bytes > max_box_bytes) {
      refuse(fmt::format("the box has {} bytes, and shared memory {}", bytes, max_box_bytes));
    }
  }

  void check_options() const {
    using enum ElementType;
    const auto span = static_cast<std::size_t>(options_.swizzle);
    if (span != 0 && span != 32 && span != 64 && span != 128) refuse("there is no such swizzle");
    if (span != 0 && box_.back() * size_ > span) {
      refuse(fmt::format("a row of the box has {} bytes, and one of the swizzle {}",
                         box_.back() * size_, span));
    }
    const ElementType type = view_.type();
    if (options_.fill_with_nan && type != f16 && type != bf16 && type != f32 && type != f64) {
      refuse("integers have no NaN to fill with");
    }
    if (options_.round_to_tf32 && type != f32) refuse("only f32 can be rounded to tf32");
  }

  [[nodiscard]] std::uint64_t stride_of(
      std::size_t axis, const std::vector<backend::TensorLayout::Axis>& inner) const {
    if (inner.empty()) return size_;
    if (view_.shape()[axis] == 1) {  // its stride is never used, and yet must be valid
      return std::min(round_up(inner.back().extent * inner.back().stride_bytes, alignment),
                      stride_limit - alignment);
    }
    const std::size_t bytes = view_.strides()[axis] * size_;
    if (bytes == 0 || bytes % alignment != 0 || bytes >= stride_limit) {
      refuse(fmt::format("the stride of axis {} is {} bytes, and must be a positive multiple of 16 "
                         "below 2^40",
                         axis, bytes),
             "Pad the rows.");
    }
    return bytes;
  }

  const AnyView& view_;
  const Shape& box_;
  const TensorMapOptions& options_;
  CallSite site_;
  std::size_t size_;  // of an element
};

}  // namespace

TensorMap::TensorMap(const AnyView& view, const Shape& box, const TensorMapOptions& options,
                     CallSite site)
    : view_(view),
      bytes_(detail::Access::unwrap(view.device())
                 .encode(Request(view, box, options, site).lay_out())) {}

}  // namespace heddle
