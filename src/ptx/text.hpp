#pragma once

// Keeps users' text from becoming PTX syntax, which allows printable ASCII alone.

#include <string>
#include <string_view>

namespace heddle::ptx {

[[nodiscard]] bool is_identifier(std::string_view name);

/// One line fit for a comment: other bytes become `\xNN`.
[[nodiscard]] std::string printable(std::string_view text);

/// A short, printable excerpt in single quotes, for a message.
[[nodiscard]] std::string quoted(std::string_view text);

/// A PTX string literal, with its quotes.
[[nodiscard]] std::string to_string_literal(std::string_view text);
[[nodiscard]] std::string from_string_literal(std::string_view literal);

}  // namespace heddle::ptx
