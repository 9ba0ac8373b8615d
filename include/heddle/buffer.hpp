#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "heddle/detail/region.hpp"
#include "heddle/element_type.hpp"

namespace heddle {

/// Part of a buffer, with a shape and strides. It keeps the buffer's memory alive.
template <Storable T>
class View : public detail::BasicView<View<T>> {
 public:
  /// Memory that other code allocated on the device. Destroying the last view of it waits for the
  /// work that uses it, and then lets go of `owner`.
  [[nodiscard]] static View adopt(const Device& device, std::uint64_t address, const Shape& shape,
                                  std::shared_ptr<const void> owner = {},
                                  CallSite site = CallSite::here()) {
    return View(detail::Region::adopted(device, sizeof(T), alignof(T), address, shape,
                                        std::move(owner), site));
  }

 protected:
  friend class AnyView;
  friend class Module;
  View(const Device& device, const Shape& shape, CallSite site)
      : detail::BasicView<View>(device, sizeof(T), shape, site) {}
  explicit View(const detail::Region& region) : detail::BasicView<View>(region) {}
};

/// An allocation on a device, and the contiguous view of all of it.
template <Storable T>
class Buffer : public View<T> {
 public:
  /// `shape` is a count, or such as `{rows, columns}`. The memory is not cleared.
  Buffer(const Device& device, const Shape& shape, CallSite site = CallSite::here())
      : View<T>(device, shape, site) {}

 private:
  friend class Stream;
  explicit Buffer(const detail::Region& region) : View<T>(region) {}
};

/// Host memory that a device reaches too: kernels take it, and `Stream::copy` does not wait for it.
template <Storable T>
class HostBuffer : public View<T> {
 public:
  /// New pinned memory, which is not cleared.
  HostBuffer(const Device& device, const Shape& shape, CallSite site = CallSite::here())
      : View<T>(detail::Region::pinned(device, sizeof(T), shape, site)) {}

  /// The caller's own memory, without a copy. It must outlive every view of it, and every graph
  /// that uses it. Destroying the last of those waits for the work that uses it.
  [[nodiscard]] static HostBuffer borrow(const Device& device, std::span<T> memory,
                                         CallSite site = CallSite::here()) {
    return HostBuffer(
        detail::Region::registered(device, sizeof(T), std::as_writable_bytes(memory), site));
  }

  /// The elements. Wait for the work that uses them before you do.
  [[nodiscard]] std::span<T> host() const {
    return {static_cast<T*>(this->host_address()), this->size()};
  }

 private:
  explicit HostBuffer(const detail::Region& region) : View<T>(region) {}
};

/// A view whose element type is known only at run time.
class AnyView : public detail::BasicView<AnyView> {
 public:
  template <Element T>
  AnyView(const View<T>& view) : BasicView(view), type_(element_type_of<T>) {}

  /// A new buffer, which is not cleared.
  [[nodiscard]] static AnyView allocate(const Device& device, ElementType type, const Shape& shape,
                                        CallSite site = CallSite::here()) {
    return {device, type, shape, site};
  }

  /// As `View::adopt`.
  [[nodiscard]] static AnyView adopt(const Device& device, ElementType type, std::uint64_t address,
                                     const Shape& shape, std::shared_ptr<const void> owner = {},
                                     CallSite site = CallSite::here()) {
    return {adopted(device, size_of(type), size_of(type), address, shape, std::move(owner), site),
            type};
  }

  /// Structs of numbers, such as `std::complex<float>`, with one more axis for their members.
  template <Element Number, Storable T>
    requires(alignof(T) % sizeof(Number) == 0)
  [[nodiscard]] static AnyView members_of(const View<T>& view) {
    AnyView result(view, element_type_of<Number>);
    result.split_elements(sizeof(Number));
    return result;
  }

  [[nodiscard]] ElementType type() const { return type_; }

  /// Throws `InputError` unless the elements are of type `T`.
  template <Element T>
  [[nodiscard]] View<T> as(CallSite site = CallSite::here()) const {
    check_type(element_type_of<T>, site);
    return View<T>(*this);
  }

 private:
  friend class Stream;
  AnyView(const Region& region, ElementType type) : BasicView(region), type_(type) {}
  AnyView(const Device& device, ElementType type, const Shape& shape, CallSite site)
      : BasicView(device, size_of(type), shape, site), type_(type) {}
  void check_type(ElementType wanted, CallSite site) const;

  ElementType type_;
};

template <Storable T>
View<T> Module::global(std::string_view name, CallSite site) const {
  return View<T>(find_global(name, sizeof(T), site));
}

}  // namespace heddle
