#pragma once

// Names, strings and numbers in PTX text, which allows printable ASCII alone.

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::ptx {

[[nodiscard]] bool is_identifier(std::string_view name);

/// One line fit for a comment: other bytes become `\xNN`.
[[nodiscard]] std::string printable(std::string_view text);

/// NVIDIA's assembler refuses any other byte, even in a comment. Lines and columns stay.
[[nodiscard]] std::string only_ascii(std::string text);

/// A short, printable excerpt in single quotes, for a message.
[[nodiscard]] std::string quoted(std::string_view text);

/// A PTX string literal, with its quotes.
[[nodiscard]] std::string to_string_literal(std::string_view text);
[[nodiscard]] std::string from_string_literal(std::string_view literal);

/// The number, if all of `text` is one that `T` holds. An integer may be given a base.
template <class T, class... Base>
[[nodiscard]] std::optional<T> read_whole(std::string_view text, Base... base) {
  T value{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value, base...);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace heddle::ptx
