#pragma once

#include <array>

#include "heddle/dsl/value.hpp"

namespace heddle {

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up };

namespace detail {

[[nodiscard]] Value convert(ptx::Type type, const Source& source, Rounding rounding);
[[nodiscard]] Value reinterpret(ptx::Type type, const Source& source);
[[nodiscard]] Value pack_pair(const Source& low, const Source& high);
[[nodiscard]] std::array<Value, 2> unpack_pair(const Source& pair);

}  // namespace detail

/// As `static_cast`. A floating-point number beyond an integer type's range gives the nearer end.
template <detail::Computable T, detail::Readable A>
  requires std::same_as<T, detail::TypeOf<A>> ||
           (!detail::PackedFloats<T> && !detail::PackedFloats<detail::TypeOf<A>>)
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
template <detail::Summable T, detail::TracedNumber A>
  requires(sizeof(T) == sizeof(detail::TypeOf<A>))
Val<T> bit_cast(A&& a, CallSite site = CallSite::here()) {
  return Val<T>(
      detail::reinterpret(detail::traced_type<T>(), detail::source_of(std::forward<A>(a), site)));
}

template <detail::Readable A>
  requires detail::ShortFloat<detail::TypeOf<A>>
Val<Packed<detail::TypeOf<A>>> pack(A&& low, detail::In<detail::TypeOf<A>> high) {
  return Val<Packed<detail::TypeOf<A>>>(
      detail::pack_pair(detail::source_of(std::forward<A>(low), high.site), high));
}

/// `auto [low, high] = unpack(pair)`.
template <detail::Traced A>
  requires detail::PackedFloats<detail::TypeOf<A>>
auto unpack(A&& pair, CallSite site = CallSite::here()) {
  using Number = Val<decltype(detail::TypeOf<A>::low)>;
  const auto parts = detail::unpack_pair(detail::source_of(std::forward<A>(pair), site));
  return std::array<Number, 2>{Number(parts[0]), Number(parts[1])};
}

}  // namespace heddle
