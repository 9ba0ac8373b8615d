#pragma once

// Floating-point numbers of 16 bits. The host stores and converts them, and kernels compute.

#include <concepts>
#include <cstdint>

namespace heddle {

/// An IEEE half-precision number: f16.
struct Half {
  Half() = default;
  /// Rounds to nearest even.
  explicit Half(double number);
  explicit operator float() const;
  explicit operator double() const { return static_cast<float>(*this); }

  std::uint16_t bits;
};

/// The upper half of a `float`: bf16.
struct BFloat16 {
  BFloat16() = default;
  /// Rounds to nearest even.
  explicit BFloat16(double number);
  explicit operator float() const;
  explicit operator double() const { return static_cast<float>(*this); }

  std::uint16_t bits;
};

namespace detail {
template <class T>
concept ShortFloat = std::same_as<T, Half> || std::same_as<T, BFloat16>;
}  // namespace detail

/// Two numbers that a kernel computes with at once. In memory, `low` comes first.
template <detail::ShortFloat T>
struct alignas(4) Packed {
  T low, high;
};

}  // namespace heddle
