#include "base/float_format.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cfenv>
#include <cmath>
#include <random>

namespace heddle {
namespace {

template <class From>
std::uint32_t converted_by_the_processor(From value, int mode) {
  const volatile From source = value;
  std::fesetround(mode);
  const volatile auto result = static_cast<float>(source);
  std::fesetround(FE_TONEAREST);
  return std::bit_cast<std::uint32_t>(static_cast<float>(result));
}

TEST(FloatFormat, RoundsAsTheProcessorDoes) {
  std::mt19937_64 random(1);
  for (const auto& [rounding, mode] : {std::pair{RoundingMode::nearest_even, FE_TONEAREST},
                                       {RoundingMode::toward_zero, FE_TOWARDZERO},
                                       {RoundingMode::down, FE_DOWNWARD},
                                       {RoundingMode::up, FE_UPWARD}}) {
    for (int trial = 0; trial < 20000; ++trial) {
      // Few significant bits, so that ties are common.
      const auto integer =
          static_cast<std::int64_t>(random()) >> (trial % 2 == 0 ? 38 : random() % 64);
      const double value =
          std::ldexp(static_cast<double>(integer), static_cast<int>(random() % 380) - 250);
      ASSERT_EQ(f32_format.encode(value, rounding), converted_by_the_processor(value, mode))
          << value;
      ASSERT_EQ(f32_format.encode(integer < 0, std::abs(integer), 0, rounding),
                converted_by_the_processor(integer, mode))
          << integer;
    }
  }
}

TEST(FloatFormat, KnowsTheHalfPrecisionFormats) {
  EXPECT_EQ(f16_format.decode(0x7bff), 65504);
  EXPECT_EQ(f16_format.decode(0x8001), -0x1p-24);
  EXPECT_EQ(f16_format.encode(65520.0), 0x7c00);
  EXPECT_EQ(f16_format.encode(0x1p-25), 0);
  EXPECT_EQ(f16_format.encode(0x1p-25, RoundingMode::nearest_away), 1);
  EXPECT_EQ(bf16_format.encode(3.140625), 0x4049);
  for (std::uint64_t bits = 0; bits <= f16_format.infinity(); ++bits) {
    ASSERT_EQ(f16_format.encode(f16_format.decode(bits)), bits);
  }
}

}  // namespace
}  // namespace heddle
