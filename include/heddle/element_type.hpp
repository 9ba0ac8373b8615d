#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "heddle/half.hpp"

namespace heddle {

enum class ElementType : std::uint8_t { i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

[[nodiscard]] std::size_t size_of(ElementType type);
/// As the enumerator is spelt.
[[nodiscard]] std::string_view name_of(ElementType type);
[[nodiscard]] std::optional<ElementType> element_type_named(std::string_view name);

/// A C++ type that has an `ElementType`. `bool` counts as `u8`.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> ||
                  std::same_as<T, double> || std::same_as<T, Half> || std::same_as<T, BFloat16>;

template <Element T>
inline constexpr ElementType element_type_of = [] {
  using enum ElementType;
  if (std::same_as<T, Half>) return f16;
  if (std::same_as<T, BFloat16>) return bf16;
  if (std::floating_point<T>) return sizeof(T) == 4 ? f32 : f64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? i8 : u8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? i16 : u16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? i32 : u32;
  return std::is_signed_v<T> ? i64 : u64;
}();

/// What device memory can hold: an `Element`, or a struct that is copied byte by byte.
template <class T>
concept Storable = std::is_trivially_copyable_v<T> && std::same_as<T, std::remove_cv_t<T>> &&
                   !std::is_pointer_v<T> && !std::is_array_v<T>;

}  // namespace heddle
