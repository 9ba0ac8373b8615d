#pragma once

#include <cstddef>

#include "heddle/detail/region.hpp"
#include "heddle/element_type.hpp"

namespace heddle {

/// Part of a buffer, with a shape and strides. It keeps the buffer's memory alive.
template <Storable T>
class View : public detail::BasicView<View<T>> {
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

  [[nodiscard]] ElementType type() const { return type_; }

  /// Throws `InputError` unless the elements are of type `T`.
  template <Element T>
  [[nodiscard]] View<T> as(CallSite site = CallSite::here()) const {
    check_type(element_type_of<T>, site);
    return View<T>(*this);
  }

 private:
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
