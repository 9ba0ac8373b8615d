#pragma once

// Arrays that belong to the loaded module, and outlive a launch.

#include "heddle/dsl/memory.hpp"

namespace heddle {
namespace detail {

[[nodiscard]] Pointer declare_table(ptx::Type type, std::span<const std::byte> bytes,
                                    CallSite site);
[[nodiscard]] Pointer declare_named_array(ptx::Space space, ptx::Type type, std::string_view name,
                                          std::int64_t count, CallSite site);

template <class Values>
using ElementOf = typename decltype(std::span(std::declval<const Values&>()))::value_type;

}  // namespace detail

/// A copy of `values`, such as a vector or an array, in constant memory.
template <class Values>
  requires detail::Computable<detail::ElementOf<Values>>
[[nodiscard]] auto constant_table(const Values& values, CallSite site = CallSite::here()) {
  using T = detail::ElementOf<Values>;
  return Ptr<const T>(
      detail::declare_table(detail::traced_type<T>(), std::as_bytes(std::span(values)), site));
}

/// An array in constant memory that starts as zeros, and that the host sets by its name.
template <detail::Computable T>
[[nodiscard]] Ptr<const T> constant_array(std::string_view name, std::int64_t count = 1,
                                          CallSite site = CallSite::here()) {
  return Ptr<const T>(detail::declare_named_array(ptx::Space::constant, detail::traced_type<T>(),
                                                  name, count, site));
}

/// Likewise in global memory, where kernels can write too. One name is one array of the module.
template <detail::Computable T>
[[nodiscard]] Ptr<T> global_array(std::string_view name, std::int64_t count = 1,
                                  CallSite site = CallSite::here()) {
  return Ptr<T>(
      detail::declare_named_array(ptx::Space::global, detail::traced_type<T>(), name, count, site));
}

}  // namespace heddle
