#include "nvrtc/directives.hpp"

#include "nvrtc/text.hpp"

namespace heddle::nvrtc {
namespace {

constexpr std::string_view blanks = " \t\f\v";

void join_continued_lines(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t end = text[at] == '\\' ? text.find_first_not_of(" \t\r", at + 1) : npos;
    if (end != npos && text[end] == '\n') {
      at = end;
    } else {
      text[kept++] = text[at];
    }
  }
  text.resize(kept);
}

std::string_view after_blanks_and_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (!take(text, "/*")) return text;
    const std::size_t end = text.find("*/");
    text.remove_prefix(end == npos ? text.size() : end + 2);
  }
}

std::string_view before_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Whether a word that follows this text could be the name of a directive.
bool could_start_directive(std::string_view before) {
  before = before_blanks(before);
  for (const std::string_view hash : {"#", "%:", "?\?="}) {
    if (!before.ends_with(hash)) continue;
    before = before_blanks(before.substr(0, before.size() - hash.size()));
    if (before.empty() || before.back() == '\n' || before.back() == '\r') return true;
    break;
  }
  return before.ends_with("*/");
}

void read_name(std::string_view text, Directives& found) {
  text = after_blanks_and_comments(text);
  const bool is_quoted = take(text, "\"");
  if (is_quoted || take(text, "<")) {
    const std::string_view name = text.substr(0, text.find_first_of(is_quoted ? "\"\n" : ">\n"));
    found.names.push_back({std::string(name), is_quoted});
  } else {
    found.is_unpredictable = true;
  }
}

}  // namespace

Directives find_directives(std::string text) {
  join_continued_lines(text);
  Directives found;
  found.is_unpredictable = contains(text, "__TIME__") || contains(text, "__DATE__") ||
                           contains(text, "__TIMESTAMP__") || contains(text, "?\?/");
  constexpr std::string_view word = "include";
  for (std::size_t at = text.find(word); at != npos; at = text.find(word, at + 1)) {
    const std::string_view before = std::string_view(text).substr(0, at);
    std::string_view after = std::string_view(text).substr(at + word.size());
    take(after, "_next");
    if (before.ends_with("__has_")) {
      after = after_blanks_and_comments(after);
      if (take(after, "(")) read_name(after, found);
    } else if (could_start_directive(before)) {
      read_name(after, found);
    }
  }
  return found;
}

}  // namespace heddle::nvrtc
