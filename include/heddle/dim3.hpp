#pragma once

#include <cstdint>

namespace heddle {

/// The extent of a grid or a block.
struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  /// Exact for every extent that a device accepts.
  [[nodiscard]] constexpr std::uint64_t count() const { return std::uint64_t{x} * y * z; }

  bool operator==(const Dim3&) const = default;
};

}  // namespace heddle
