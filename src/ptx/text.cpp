#include "ptx/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace heddle::ptx {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }
bool is_octal(char c) { return c >= '0' && c <= '7'; }

}  // namespace

bool is_identifier(std::string_view name) {
  if (name.empty()) return false;
  const char first = name.front();
  const bool starts_well =
      is_letter(first) || (name.size() > 1 && (first == '_' || first == '$' || first == '%'));
  return starts_well && std::ranges::all_of(name.substr(1), [](char c) {
           return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '$';
         });
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (is_printable(c)) {
      result += c;
    } else if (c == '\t') {
      result += ' ';
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

std::string only_ascii(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c > '~'; }, '?');
  return text;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 120;
  return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string to_string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (is_printable(c) && c != '"' && c != '\\') {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

std::string from_string_literal(std::string_view literal) {
  const std::string_view inner = literal.substr(1, literal.size() - 2);
  std::string text;
  for (std::size_t i = 0; i < inner.size(); ++i) {
    const std::string_view next = inner.substr(i + 1, 3);
    if (inner[i] == '\\' && next.size() == 3 && std::ranges::all_of(next, is_octal)) {
      text += static_cast<char>((next[0] - '0') * 64 + (next[1] - '0') * 8 + (next[2] - '0'));
      i += 3;
    } else if (inner[i] == '\\' && (next.starts_with('\\') || next.starts_with('"'))) {
      text += inner[++i];
    } else {
      text += inner[i];
    }
  }
  return text;
}

}  // namespace heddle::ptx
