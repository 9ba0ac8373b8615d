#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

struct Token {
  enum class Kind : std::uint8_t {
    word,       ///< a name or an instruction, dots included: `ld.global.f32`, `%tid.x`
    directive,  ///< `.reg`
    number,
    string,
    punctuation,
    end,
  };
  Kind kind = Kind::end;
  std::string_view text;
  Position position;
};

/// Cuts PTX into tokens, one ahead of its reader.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file);

  [[nodiscard]] const Token& peek() const { return token_; }
  [[nodiscard]] bool at(std::string_view text) const {
    // Most tokens differ at once, and this is the parser's commonest question.
    return token_.text.size() == text.size() &&
           std::ranges::mismatch(text, token_.text).in1 == text.end();
  }
  [[nodiscard]] bool at(Token::Kind kind) const { return token_.kind == kind; }
  Token take();
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text) {
    if (!at(text)) return false;
    advance();
    return true;
  }
  void expect(std::string_view text);
  /// `what` names the thing wanted, for the message.
  Token expect(Token::Kind kind, std::string_view what);
  Token expect_name(std::string_view what);
  /// An integer from 0 to `most`.
  std::uint64_t expect_count(std::string_view what, std::uint64_t most);
  /// A number with an optional minus sign.
  Immediate expect_number();

  /// From `{` to its partner.
  void skip_braces();

  /// The `//` comments that stand on lines of their own before the next token.
  [[nodiscard]] const std::vector<std::string_view>& comments() const { return comments_; }

  /// Appends to a list that grows with the text. A long one grows towards the length that the text
  /// so far foretells, since each move touches new pages, which costs as much as parsing.
  template <class T>
  void append(std::vector<T>& list, std::type_identity_t<T>&& item) const {
    const std::size_t size = list.size();
    if (size == list.capacity() && size >= 65536)
      list.reserve(size * std::min<std::size_t>(text_.size() / offset_ + 1, 8));
    list.push_back(std::move(item));
  }

  [[nodiscard]] Location locate(Position position) const;
  [[noreturn]] void fail_at(Position position, std::string cause) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  void advance();
  void skip_space();
  /// Up to whatever may be, or may hide, a brace.
  void skip_plain_text();
  void start_line(std::size_t offset);
  [[nodiscard]] Position position() const;
  [[nodiscard]] char char_at(std::size_t offset) const {
    return offset < text_.size() ? text_[offset] : '\0';
  }
  [[nodiscard]] std::size_t end_of_word(std::size_t from, bool with_dots) const;
  [[nodiscard]] std::size_t end_of_number() const;
  [[nodiscard]] std::size_t end_of_string() const;

  std::string_view text_;
  std::string_view file_;
  std::size_t offset_ = 0;
  std::size_t line_start_ = 0;
  int line_ = 1;
  Token token_;
  std::vector<std::string_view> comments_;
};

}  // namespace heddle::ptx
