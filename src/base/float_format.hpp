#pragma once

// Binary floating-point formats of up to 64 bits, in software and whatever the host's modes are.

#include <cstdint>

namespace heddle {

enum class RoundingMode : std::uint8_t { nearest_even, nearest_away, toward_zero, down, up };

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  [[nodiscard]] constexpr std::uint64_t sign_bit() const {
    return std::uint64_t{1} << (exponent_bits + fraction_bits);
  }
  [[nodiscard]] constexpr std::uint64_t infinity() const {
    return sign_bit() - (std::uint64_t{1} << fraction_bits);
  }
  /// Every bit but the sign, as GPUs give it.
  [[nodiscard]] constexpr std::uint64_t canonical_nan() const { return sign_bit() - 1; }

  /// Exact.
  [[nodiscard]] double decode(std::uint64_t bits) const;
  [[nodiscard]] std::uint64_t encode(double value,
                                     RoundingMode rounding = RoundingMode::nearest_even) const;
  /// The number `significand` times two to the power `exponent`.
  [[nodiscard]] std::uint64_t encode(bool negative, std::uint64_t significand, int exponent,
                                     RoundingMode rounding) const;
};

constexpr FloatFormat f16_format{5, 10};
constexpr FloatFormat bf16_format{8, 7};
constexpr FloatFormat tf32_format{8, 10};
constexpr FloatFormat f32_format{8, 23};
constexpr FloatFormat f64_format{11, 52};

}  // namespace heddle
