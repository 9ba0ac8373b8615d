#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "heddle/device.hpp"
#include "heddle/shape.hpp"

namespace heddle::detail {

class Storage;

/// Elements in device memory: all of a view but its type. Each lies inside the allocation.
class Region {
 public:
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Strides& strides() const { return strides_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t size_bytes() const { return size_ * element_bytes_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// Whether the elements lie side by side, in C order.
  [[nodiscard]] bool is_contiguous() const { return is_contiguous_; }
  /// The device address of the first element; 0 where there is none.
  [[nodiscard]] std::uint64_t address() const;

 protected:
  /// Allocates, without clearing.
  Region(const Device& device, std::size_t element_bytes, const Shape& shape, CallSite site);

  static Region pinned(const Device& device, std::size_t element_bytes, const Shape& shape,
                       CallSite site);
  static Region registered(const Device& device, std::size_t element_bytes,
                           std::span<std::byte> memory, CallSite site);
  static Region adopted(const Device& device, std::size_t element_bytes, std::size_t alignment,
                        std::uint64_t address, const Shape& shape,
                        std::shared_ptr<const void> owner, CallSite site);
  /// Of the first element of host memory; null where there is none.
  [[nodiscard]] void* host_address() const;

  void narrow(std::size_t begin, std::size_t end, SliceOptions options, CallSite site);
  void reverse_axes();
  void swap_axes(std::size_t first, std::size_t second, CallSite site);
  void set_shape(Shape shape, CallSite site);
  void set_layout(Shape shape, Strides strides, std::size_t offset, CallSite site);
  void fill_gaps();
  /// Adds a last axis, along which each element's parts of that size lie.
  void split_elements(std::size_t part_bytes);

 private:
  friend Access;
  Region(Device device, std::shared_ptr<Storage> storage, std::size_t element_bytes, Shape shape,
         CallSite site);
  void summarize();

  Device device_;
  std::shared_ptr<Storage> storage_;  // null for an empty allocation
  std::size_t element_bytes_;
  std::size_t offset_ = 0;  // in elements
  Shape shape_;
  Strides strides_;
  std::size_t size_ = 0;
  bool is_contiguous_ = true;
};

/// What typed and untyped views share. Each call gives another view of the same memory.
template <class Self>
class BasicView : public Region {
 public:
  /// The indices from `begin` up to, but without, `end`.
  [[nodiscard]] Self slice(std::size_t begin, std::size_t end, SliceOptions options = {},
                           CallSite site = CallSite::here()) const {
    Self result = self();
    result.narrow(begin, end, options, site);
    return result;
  }

  /// With the axes in reverse order.
  [[nodiscard]] Self transpose() const {
    Self result = self();
    result.reverse_axes();
    return result;
  }

  [[nodiscard]] Self transpose(std::size_t first_axis, std::size_t second_axis,
                               CallSite site = CallSite::here()) const {
    Self result = self();
    result.swap_axes(first_axis, second_axis, site);
    return result;
  }

  /// All the elements of a contiguous view, in another shape.
  [[nodiscard]] Self reshape(const Shape& shape, CallSite site = CallSite::here()) const {
    Self result = self();
    result.set_shape(shape, site);
    return result;
  }

  /// Any layout inside a contiguous view, from its element `offset`. A stride of 0 repeats.
  [[nodiscard]] Self strided(const Shape& shape, const Strides& strides, std::size_t offset = 0,
                             CallSite site = CallSite::here()) const {
    Self result = self();
    result.set_layout(shape, strides, offset, site);
    return result;
  }

  /// The contiguous row from the first element to the last, with all that lies between them. A
  /// kernel that is told the strides takes this.
  [[nodiscard]] Self enclosing_row() const {
    Self result = self();
    result.fill_gaps();
    return result;
  }

 private:
  friend Self;
  BasicView(const Device& device, std::size_t element_bytes, const Shape& shape, CallSite site)
      : Region(device, element_bytes, shape, site) {}
  explicit BasicView(const Region& region) : Region(region) {}

  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace heddle::detail
