#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace heddle::nvrtc {

inline constexpr std::size_t npos = std::string_view::npos;

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != npos;
}

/// Removes `prefix`, if `text` starts with it.
inline bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes and returns all up to the next `end`, and removes that too.
inline std::string_view take_until(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

inline void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

inline std::string line_directive(std::string file) {
  replace_all(file, "\\", "\\\\");
  replace_all(file, "\"", "\\\"");
  return "#line 1 \"" + file + "\"\n";
}

}  // namespace heddle::nvrtc
