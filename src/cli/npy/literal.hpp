#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::cli::npy {

/// A value in the part of Python's syntax that the header of a .npy file uses.
struct Literal {
  enum class Kind : std::uint8_t { string, integer, boolean, tuple, list, dictionary };

  Kind kind = Kind::string;
  std::string_view text;       ///< as it stands in the header; a string with its quotes
  std::uint64_t number = 0;    ///< of an integer or a boolean
  std::vector<Literal> items;  ///< a dictionary's keys and values alternate

  /// Of a string: what is between the quotes. Escapes stay as they are.
  [[nodiscard]] std::string_view content() const { return text.substr(1, text.size() - 2); }
};

/// `file` is the name that errors give.
[[nodiscard]] Literal parse_literal(std::string_view text, const std::string& file);

/// Throws the error for a header that NumPy cannot have written.
[[noreturn]] void fail_in_header(const std::string& file, std::string_view cause);

}  // namespace heddle::cli::npy
