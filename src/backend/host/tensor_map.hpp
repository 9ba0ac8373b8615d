#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "backend/backend.hpp"

namespace heddle::host {

/// The 128 bytes of a tensor map on the host devices. Each field holds what `tensormap.replace`
/// gives it, so that instruction is a plain store. Axis 0 is the innermost.
struct TensorMap {
  static constexpr std::size_t most_axes = 5;

  /// Numbered as in PTX.
  // clang-format off
  enum class Element : std::uint8_t {
    u8, u16, u32, s32, u64, s64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz,
  };
  // clang-format on

  std::uint64_t address;
  std::array<std::uint64_t, most_axes> strides;  ///< in bytes, from axis 1; the last is not used
  std::array<std::uint32_t, most_axes> extents;  ///< 0 for 2³²
  std::array<std::uint32_t, most_axes> box;
  std::array<std::uint32_t, most_axes> steps;
  std::uint32_t last_axis;
  Element element;
  std::uint8_t interleave;
  std::uint8_t swizzle;  ///< 0 for none; 1, 2 and 3 for 32, 64 and 128 bytes
  std::uint8_t fills_with_nan;
  std::array<std::uint8_t, 12> unused;

  [[nodiscard]] ptx::Type element_type() const;
  /// Why no copy can use it, as in "with a tensor map whose ...".
  [[nodiscard]] std::optional<std::string_view> fault() const;
};

[[nodiscard]] backend::EncodedTensorMap encode_tensor_map(const backend::TensorLayout& layout);

}  // namespace heddle::host
