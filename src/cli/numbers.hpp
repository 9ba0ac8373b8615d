#pragma once

// Numbers on the command line. Each reader takes the whole text or throws `InputError`, whose
// cause starts with `what`: the option or argument that the text came from.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "heddle/element_type.hpp"

namespace heddle::cli {

/// Decimal, or hexadecimal after `0x`.
[[nodiscard]] std::uint64_t parse_count(std::string_view text, std::uint64_t least,
                                        std::uint64_t most, std::string_view what);

/// Decimal counts with `separator` between them: `64x48`.
[[nodiscard]] std::vector<std::size_t> parse_extents(std::string_view text, char separator,
                                                     std::uint64_t most, std::string_view what);

/// A finite number above 0.
[[nodiscard]] double parse_positive(std::string_view text, std::string_view what);

/// The bytes of a number of that type. A floating-point value is rounded once, to nearest.
[[nodiscard]] std::vector<std::byte> parse_scalar(std::string_view text, ElementType type,
                                                  std::string_view what);

}  // namespace heddle::cli
