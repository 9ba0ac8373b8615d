#pragma once

#include "heddle/dsl/value.hpp"

namespace heddle {

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up };

namespace detail {

[[nodiscard]] Value convert(ptx::Type type, const Source& source, Rounding rounding);
[[nodiscard]] Value reinterpret(ptx::Type type, const Source& source);

}  // namespace detail

/// As `static_cast`. A floating-point number beyond an integer type's range gives the nearer end.
template <detail::Computable T, detail::Readable A>
Val<T> cast(A&& a, CallSite site = CallSite::here()) {
  return Val<T>(
      detail::convert(detail::traced_type<T>(), detail::source_of(std::forward<A>(a), site),
                      detail::Floating<T> ? Rounding::nearest_even : Rounding::toward_zero));
}

/// A conversion to or from a floating-point type, rounded as asked.
template <detail::Numeric T, detail::Readable A>
  requires detail::Numeric<detail::TypeOf<A>> &&
           (detail::Floating<T> || detail::Floating<detail::TypeOf<A>>)
Val<T> cast(A&& a, Rounding rounding, CallSite site = CallSite::here()) {
  return Val<T>(detail::convert(detail::traced_type<T>(),
                                detail::source_of(std::forward<A>(a), site), rounding));
}

/// The same bits as a number of another type of the same size.
template <detail::Numeric T, detail::TracedNumber A>
  requires(sizeof(T) == sizeof(detail::TypeOf<A>))
Val<T> bit_cast(A&& a, CallSite site = CallSite::here()) {
  return Val<T>(
      detail::reinterpret(detail::traced_type<T>(), detail::source_of(std::forward<A>(a), site)));
}

}  // namespace heddle
