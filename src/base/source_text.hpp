#pragma once

// Text as editors save it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

/// Of one source file, header or module of PTX.
constexpr std::size_t most_source_bytes = std::size_t{128} << 20;

void check_source_size(std::uint64_t bytes, std::string_view file);

/// Whether it starts with the byte order mark of UTF-16 or UTF-32.
[[nodiscard]] bool is_wide(std::string_view text);

/// Makes it UTF-8, with no byte order mark and no NUL at its end. A CR without an LF becomes an LF.
/// Tells whether anything changed, and throws where wide text is damaged.
bool tidy_text(std::string& text, std::string_view file);

/// The tidied contents of a file or a pipe; none where it cannot be read.
[[nodiscard]] std::optional<std::string> read_text(const std::string& path);

}  // namespace heddle
