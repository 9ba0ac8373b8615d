#pragma once

// The C++ types that a kernel computes with.

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "heddle/detail/exact_literal.hpp"
#include "heddle/ptx/types.hpp"

namespace heddle::detail {

template <class T>
concept Integer = std::integral<T> && std::same_as<T, std::remove_cv_t<T>> &&
                  !std::same_as<T, bool> && (sizeof(T) <= 8);
template <class T>
concept Floating = std::same_as<T, float> || std::same_as<T, double>;
template <class T>
concept Numeric = Integer<T> || Floating<T>;
template <class T>
concept Bitwise = Integer<T> || std::same_as<T, bool>;
template <class T>
concept Computable = Numeric<T> || std::same_as<T, bool>;

/// An integer of type `U` may stand for a `T`, if it is a constant that `T` holds exactly.
template <class U, class T>
concept LiteralFor = Integer<U> && Numeric<T> && !std::same_as<U, T>;

template <Computable T>
constexpr ptx::Type traced_type() {
  using enum ptx::Type;
  if constexpr (std::same_as<T, bool>) return pred;
  if constexpr (Floating<T>) return sizeof(T) == 4 ? f32 : f64;
  constexpr bool is_signed = std::is_signed_v<T>;
  if constexpr (sizeof(T) == 1) return is_signed ? s8 : u8;
  if constexpr (sizeof(T) == 2) return is_signed ? s16 : u16;
  if constexpr (sizeof(T) == 4) return is_signed ? s32 : u32;
  return is_signed ? s64 : u64;
}

/// The bits of a number; those of a signed integer are sign-extended.
template <Computable T>
constexpr std::uint64_t constant_bits(T value) {
  if constexpr (std::same_as<T, float>) {
    return std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<std::uint64_t>(value);
  } else {
    return static_cast<std::uint64_t>(+value);
  }
}

}  // namespace heddle::detail
