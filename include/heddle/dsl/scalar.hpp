#pragma once

// The C++ types that a kernel computes with.

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "heddle/detail/exact_literal.hpp"
#include "heddle/half.hpp"
#include "heddle/ptx/types.hpp"

namespace heddle::detail {

template <class T>
concept Integer = std::integral<T> && std::same_as<T, std::remove_cv_t<T>> &&
                  !std::same_as<T, bool> && (sizeof(T) <= 8);
/// An integer of a width that PTX has bit and atomic instructions for.
template <class T>
concept Word = Integer<T> && (sizeof(T) >= 4);
template <class T>
concept Floating = std::same_as<T, float> || std::same_as<T, double> || ShortFloat<T>;
template <class T>
concept PackedFloats = std::same_as<T, Packed<Half>> || std::same_as<T, Packed<BFloat16>>;
/// One number, which can be compared and converted.
template <class T>
concept Numeric = Integer<T> || Floating<T>;
/// What has `+`: one number, or a packed pair.
template <class T>
concept Summable = Numeric<T> || PackedFloats<T>;
template <class T>
concept Bitwise = Integer<T> || std::same_as<T, bool>;
template <class T>
concept Computable = Summable<T> || std::same_as<T, bool>;

/// An integer of type `U` may stand for a `T`, if it is a constant that `T` holds exactly.
template <class U, class T>
concept LiteralFor = Integer<U> && Summable<T> && !std::same_as<U, T>;

template <Computable T>
constexpr ptx::Type traced_type() {
  using enum ptx::Type;
  if constexpr (std::same_as<T, bool>) return pred;
  if constexpr (ShortFloat<T>) return std::same_as<T, Half> ? f16 : bf16;
  if constexpr (PackedFloats<T>) return std::same_as<T, Packed<Half>> ? f16x2 : bf16x2;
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
  if constexpr (ShortFloat<T>) {
    return value.bits;
  } else if constexpr (std::same_as<T, float> || PackedFloats<T>) {
    return std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<std::uint64_t>(value);
  } else {
    return static_cast<std::uint64_t>(+value);
  }
}

/// `exact_literal`, also for the 16-bit formats. A pair gets the number twice.
template <Summable T, Integer U>
constexpr T literal_as(U number) {
  if constexpr (PackedFloats<T>) {
    const auto each = literal_as<decltype(T::low)>(number);
    return {each, each};
  } else if constexpr (ShortFloat<T>) {
    const auto single = std::bit_cast<std::uint32_t>(exact_literal<float>(number));
    std::uint32_t bits = single >> 16;
    bool exact = single % (1u << 16) == 0;
    if (std::same_as<T, Half> && single != 0) {
      const std::uint32_t magnitude = ((single & 0x7fff'ffff) >> 13) - ((127 - 15) << 10);
      exact = single % (1u << 13) == 0 && magnitude < 0x7c00;
      bits = (bits & 0x8000) | magnitude;
    }
    if (!exact) the_type_cannot_hold_this_integer_exactly();
    return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
  } else {
    return exact_literal<T>(number);
  }
}

}  // namespace heddle::detail
