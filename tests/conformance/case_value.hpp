#pragma once

// The values of a case file. README.md gives their notation.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/float_format.hpp"

namespace heddle::test {

struct RegisterKind {
  std::string_view prefix;
  std::string_view type;
  int bits;
  std::optional<FloatFormat> format;
  bool is_pair = false;

  /// In memory.
  [[nodiscard]] std::size_t bytes() const { return (bits + 7) / 8; }
};

/// What an output holds before the kernel runs.
constexpr std::uint64_t unwritten = 0xa5a5a5a5a5a5a5a5;

/// Null where `prefix` names no kind.
[[nodiscard]] const RegisterKind* kind_named(std::string_view prefix);

/// The pieces between separators, empty ones too, without the spaces around them.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

/// The items of a list such as `0,1*3,9..5`.
[[nodiscard]] std::vector<std::string> items_of(std::string_view list);

// These throw where the text is no value of that kind.
[[nodiscard]] std::uint64_t bits_of(const RegisterKind& kind, const std::string& text);
[[nodiscard]] bool matches(const RegisterKind& kind, const std::string& expected,
                           std::uint64_t bits);

}  // namespace heddle::test
