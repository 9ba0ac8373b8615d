#pragma once

#include <cstdint>

namespace heddle {

/// How the 16-byte pieces of each row of shared memory are permuted, so that those of a column lie
/// in different banks. The value is the length of a row in bytes.
enum class Swizzle : std::uint8_t { none = 0, bytes32 = 32, bytes64 = 64, bytes128 = 128 };

}  // namespace heddle
