#pragma once

// For generators: kernels whose types and parameters are known only while they are traced.

#include <span>
#include <string_view>
#include <vector>

#include "heddle/dsl/trace.hpp"
#include "heddle/element_type.hpp"

namespace heddle {

/// A `Val` of a number whose type is known only at run time. Assigning makes it name another.
class AnyVal {
 public:
  template <detail::Numeric T>
  AnyVal(const Val<T>& value) : handle_(detail::Unwrap::handle(value)) {}
  template <detail::Numeric T>
  AnyVal(const Var<T>& variable, CallSite site = CallSite::here())
      : AnyVal(Val<T>(variable, site)) {}
  explicit AnyVal(detail::Value handle) : handle_(handle) {}

  [[nodiscard]] ElementType type() const;
  /// As `cast`.
  [[nodiscard]] AnyVal to(ElementType wanted, CallSite site = CallSite::here()) const;
  template <detail::Numeric T>
  [[nodiscard]] Val<T> to(CallSite site = CallSite::here()) const {
    return Val<T>(to(element_type_of<T>, site).handle_);
  }

 private:
  friend detail::Unwrap;
  detail::Value handle_;
};

/// What a store expects of its data.
enum class Reuse : std::uint8_t {
  likely,
  unlikely,  ///< `st.cs`: it need not stay in a cache
};

/// A `Ptr` to numbers whose type is known only at run time. Assigning makes it name another.
class AnyPtr {
 public:
  template <detail::Numeric T>
  AnyPtr(const Ptr<T>& pointer) : AnyPtr(detail::Unwrap::handle(pointer), element_type_of<T>) {}
  AnyPtr(const detail::Pointer& handle, ElementType type) : handle_(handle), type_(type) {}

  [[nodiscard]] ElementType type() const { return type_; }
  /// The same address, for elements of any type.
  template <detail::Pointee T>
  [[nodiscard]] Ptr<T> as() const {
    return Ptr<T>(handle_);
  }

  [[nodiscard]] AnyPtr operator+(detail::AnyInteger count) const;

  [[nodiscard]] AnyVal load(CallSite site = CallSite::here()) const;
  /// Converts `value` to the elements' type.
  void store(const AnyVal& value, Reuse reuse = Reuse::likely,
             CallSite site = CallSite::here()) const;

  /// Asks for the element to be brought into a cache, if it is in global memory.
  void prefetch(CallSite site = CallSite::here()) const;

  /// 1, 2, 4 or 8 numbers in one access, from an address aligned to their size. That is 16 bytes
  /// at most, or 4 for numbers of one byte.
  [[nodiscard]] std::vector<AnyVal> load_vector(int count, CallSite site = CallSite::here()) const;
  void store_vector(std::span<const AnyVal> values, Reuse reuse = Reuse::likely,
                    CallSite site = CallSite::here()) const;

 private:
  detail::Pointer handle_;
  ElementType type_;
};

namespace detail {
[[nodiscard]] Value declare_parameter(std::string_view name, ParameterType type, CallSite site);
}  // namespace detail

/// Gives the kernel that is being traced one more parameter, a `Val`, a `Ptr` or a `Struct`. The
/// traced program's type does not show it, so load that as a plain `Program`.
template <detail::TraceableParameter P>
[[nodiscard]] P next_parameter(std::string_view name, CallSite site = CallSite::here()) {
  return detail::Parameter<P>::from(
      detail::declare_parameter(name, detail::Parameter<P>::type, site));
}

[[nodiscard]] AnyVal next_number(std::string_view name, ElementType type,
                                 CallSite site = CallSite::here());
[[nodiscard]] AnyPtr next_pointer(std::string_view name, ElementType type,
                                  CallSite site = CallSite::here());

}  // namespace heddle
