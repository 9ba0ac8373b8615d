#include "ptx/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/fail.hpp"
#include "base/source_text.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::array<bool, 256> name_characters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c)
    table[c] =
        (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_' || c == '$';
  return table;
}();

bool is_name_character(char c) { return name_characters[static_cast<unsigned char>(c)]; }

std::size_t end_of_line(std::string_view text, std::size_t from) {
  while (from < text.size() && text[from] != '\n' && text[from] != '\r') ++from;
  return from;
}

/// What the C preprocessor leaves, after its `#`.
bool is_line_marker(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.starts_with("line") || (!text.empty() && is_digit(text.front()));
}

bool is_long_operator(char first, char second) {
  if (second == '=') return first == '<' || first == '>' || first == '=' || first == '!';
  return first == second && (first == '<' || first == '>' || first == '&' || first == '|');
}

bool has_prefix(std::string_view text, char letter) {
  return text.size() > 2 && text[0] == '0' && (text[1] | ' ') == letter;
}

std::optional<Immediate> read_number(std::string_view text) {
  if (text.front() != '0' && std::ranges::all_of(text, is_digit))
    return read_whole<std::uint64_t>(text);
  if (has_prefix(text, 'f') || has_prefix(text, 'd')) {
    const bool single = has_prefix(text, 'f');
    const auto bits = read_whole<std::uint64_t>(text.substr(2), 16);
    if (!bits || text.size() != (single ? 10 : 18)) return std::nullopt;
    return Immediate(single ? Immediate::Kind::f32 : Immediate::Kind::f64, *bits);
  }
  if (!has_prefix(text, 'x') && text.find_first_of(".eE") != std::string_view::npos) {
    return read_whole<double>(text);
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  if (has_prefix(text, 'x')) return read_whole<std::uint64_t>(text.substr(2), 16);
  if (has_prefix(text, 'b')) return read_whole<std::uint64_t>(text.substr(2), 2);
  return read_whole<std::uint64_t>(text, text.starts_with('0') ? 8 : 10);
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string_view file) : text_(text), file_(file) {
  check_source_size(text.size(), file);
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  advance();
}

Token Lexer::take() {
  const Token token = token_;
  advance();
  return token;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(quoted(text));
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return take();
}

Token Lexer::expect_name(std::string_view what) {
  if (!at(Token::Kind::word) || !is_identifier(token_.text)) fail_expecting(what);
  return take();
}

std::uint64_t Lexer::expect_count(std::string_view what, std::uint64_t most) {
  if (!at(Token::Kind::number)) fail_expecting(what);
  const Token token = token_;
  const Immediate number = expect_number();
  if (number.kind != Immediate::Kind::integer || number.bits > most) {
    fail_at(token.position,
            fmt::format("{} must be an integer up to {}, not {}", what, most, quoted(token.text)));
  }
  return number.bits;
}

Immediate Lexer::expect_number() {
  const bool negative = accept("-");
  const Token token = expect(Token::Kind::number, "a number");
  std::optional<Immediate> number = read_number(token.text);
  if (!number) fail_at(token.position, quoted(token.text) + " is not a number that fits 64 bits");
  if (negative && number->kind == Immediate::Kind::integer) {
    number->bits = 0 - number->bits;
  } else if (negative) {
    number->bits ^= std::uint64_t{1} << (number->kind == Immediate::Kind::f32 ? 31 : 63);
  }
  return *number;
}

void Lexer::skip_plain_text() {
  for (;; ++offset_) {
    const char c = char_at(offset_);
    if (c == '\n') start_line(offset_ + 1);
    if (c == '{' || c == '}' || c == '"' || c == '/' || c == '#' || c == '\r' || c == '\0') return;
  }
}

void Lexer::skip_braces() {
  const Position start = token_.position;
  if (!at("{")) fail_expecting("'{'");
  for (std::size_t depth = 0;; advance()) {
    if (at(Token::Kind::end)) fail_at(start, "this '{' is never closed");
    if (at("{")) ++depth;
    if (at("}")) --depth;
    if (depth == 0) return advance();
    skip_plain_text();
  }
}

Location Lexer::locate(Position position) const {
  return Location(std::string(file_), position.line, position.column);
}

void Lexer::fail_at(Position position, std::string cause) const {
  fail(ErrorCode::invalid_ptx, std::move(cause), {.location = locate(position)});
}

void Lexer::fail_expecting(std::string_view what) const {
  fail_at(token_.position,
          fmt::format("expected {}, but found {}", what,
                      at(Token::Kind::end) ? "the end of the text" : quoted(token_.text)));
}

Position Lexer::position() const { return {line_, static_cast<int>(offset_ - line_start_) + 1}; }

void Lexer::start_line(std::size_t offset) {
  ++line_;
  line_start_ = offset;
}

void Lexer::skip_space() {
  comments_.clear();
  while (true) {
    const char c = char_at(offset_);
    if (c == '\n' || (c == '\r' && char_at(offset_ + 1) != '\n')) {
      start_line(++offset_);
    } else if (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      ++offset_;
    } else if (c == '/' && char_at(offset_ + 1) == '/') {
      const std::size_t end = end_of_line(text_, offset_);
      std::string_view comment = text_.substr(offset_ + 2, end - offset_ - 2);
      if (comment.starts_with(' ')) comment.remove_prefix(1);
      if (token_.position.line != line_) comments_.push_back(comment);
      offset_ = end;
    } else if (c == '#' && is_line_marker(text_.substr(offset_ + 1))) {
      offset_ = end_of_line(text_, offset_);
    } else if (c == '/' && char_at(offset_ + 1) == '*') {
      const std::size_t end = text_.find("*/", offset_ + 2);
      if (end == std::string_view::npos) fail_at(position(), "this comment is never closed");
      for (; offset_ < end + 2; ++offset_) {
        if (text_[offset_] == '\n') start_line(offset_ + 1);
      }
    } else {
      return;
    }
  }
}

std::size_t Lexer::end_of_word(std::size_t from, bool with_dots) const {
  while (true) {
    const char c = char_at(from);
    if (is_name_character(c) || (with_dots && c == '.')) {
      ++from;
    } else if (c == ':' && char_at(from + 1) == ':') {
      from += 2;
    } else {
      return from;
    }
  }
}

std::size_t Lexer::end_of_number() const {
  const std::size_t end = end_of_word(offset_, true);
  const std::string_view digits = text_.substr(offset_, end - offset_);
  const bool signed_exponent = (digits.back() | ' ') == 'e' &&
                               (char_at(end) == '+' || char_at(end) == '-') &&
                               digits.find_first_not_of("0123456789.") == digits.size() - 1;
  return signed_exponent ? end_of_word(end + 1, false) : end;
}

std::size_t Lexer::end_of_string() const {
  for (std::size_t i = offset_ + 1; i < text_.size() && text_[i] != '\n'; ++i) {
    if (text_[i] == '"') return i + 1;
    if (text_[i] == '\\' && char_at(i + 1) != '\n') ++i;
  }
  fail_at(position(), "this string is never closed");
}

void Lexer::advance() {
  skip_space();
  const char c = char_at(offset_);
  Token::Kind kind = Token::Kind::punctuation;
  std::size_t end = offset_ + 1;
  if (offset_ == text_.size()) {
    kind = Token::Kind::end;
    end = offset_;
  } else if (is_digit(c) || (c == '.' && is_digit(char_at(end)))) {
    kind = Token::Kind::number;
    end = end_of_number();
  } else if (is_name_character(c) || (c == '%' && is_name_character(char_at(end)))) {
    kind = Token::Kind::word;
    end = end_of_word(end, true);
  } else if (c == '.') {
    kind = Token::Kind::directive;
    end = end_of_word(end, false);
  } else if (c == '"') {
    kind = Token::Kind::string;
    end = end_of_string();
  } else if (is_long_operator(c, char_at(end))) {
    ++end;
  } else if (c <= ' ' || c > '~') {
    fail_at(position(), fmt::format("the byte 0x{:02x} cannot stand in PTX, which is ASCII text",
                                    static_cast<unsigned char>(c)));
  }
  token_ = {kind, text_.substr(offset_, end - offset_), position()};
  offset_ = end;
}

}  // namespace heddle::ptx
