#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace heddle::detail {

/// Never defined: a call stops the compiler, which then shows this name.
void the_type_cannot_hold_this_integer_exactly();

/// `value` as a `To`, for a `consteval` constructor. It is no constant unless it is exact.
template <class To, std::integral From>
constexpr To exact_literal(From value) {
  using Limits = std::numeric_limits<To>;
  const auto bits = static_cast<std::uint64_t>(+value);
  const bool negative = std::is_signed_v<From> && bits >> 63 != 0;
  const std::uint64_t magnitude = negative ? 0 - bits : bits;
  bool exact = false;
  if constexpr (std::floating_point<To>) {
    exact = std::countl_zero(magnitude) + std::countr_zero(magnitude) + Limits::digits >= 64;
  } else {
    constexpr auto largest = static_cast<std::uint64_t>(+Limits::max());
    exact = negative ? Limits::is_signed && magnitude - 1 <= largest : magnitude <= largest;
  }
  if (!exact) the_type_cannot_hold_this_integer_exactly();
  return static_cast<To>(value);
}

}  // namespace heddle::detail
