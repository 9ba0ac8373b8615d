#include "cli/npy/literal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"

namespace heddle::cli::npy {
namespace {

constexpr int max_depth = 64;

class Reader {
 public:
  Reader(std::string_view text, const std::string& file)
      : size_(text.size()), rest_(text), file_(file) {}

  Literal whole() {
    Literal literal = value(0);
    skip_space();
    if (!rest_.empty()) expected("the end");
    return literal;
  }

 private:
  using Kind = Literal::Kind;

  [[noreturn]] void expected(std::string_view what) const {
    fail_in_header(file_,
                   fmt::format("expected {} at character {}", what, size_ - rest_.size() + 1));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view word) {
    skip_space();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  Literal value(int depth) {
    if (depth > max_depth) expected(fmt::format("at most {} levels of brackets", max_depth));
    skip_space();
    const std::string_view start = rest_;
    Literal literal = bare_value(depth);
    literal.text = start.substr(0, start.size() - rest_.size());
    return literal;
  }

  Literal bare_value(int depth) {
    if (accept("(")) return sequence(Kind::tuple, ")", depth);
    if (accept("[")) return sequence(Kind::list, "]", depth);
    if (accept("{")) return sequence(Kind::dictionary, "}", depth);
    if (accept("True")) return {.kind = Kind::boolean, .number = 1};
    if (accept("False")) return {.kind = Kind::boolean, .number = 0};
    if (accept("'")) return string('\'');
    if (accept("\"")) return string('"');
    return integer();
  }

  Literal sequence(Kind kind, std::string_view close, int depth) {
    Literal literal{.kind = kind};
    while (!accept(close)) {
      literal.items.push_back(value(depth + 1));
      if (kind == Kind::dictionary) {
        if (!accept(":")) expected("':'");
        literal.items.push_back(value(depth + 1));
      }
      if (!accept(",") && !rest_.starts_with(close)) expected(fmt::format("',' or '{}'", close));
    }
    return literal;
  }

  Literal string(char quote) {
    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != quote) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) expected("a string with a closing quote");
    rest_.remove_prefix(end + 1);
    return {.kind = Kind::string};
  }

  Literal integer() {
    Literal literal{.kind = Kind::integer};
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), literal.number);
    if (error == std::errc::result_out_of_range) expected("a number below 2^64");
    if (error != std::errc{}) expected(rest_.starts_with('-') ? "no negative number" : "a value");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // as Python 2 wrote a long integer
    return literal;
  }

  std::size_t size_;
  std::string_view rest_;
  const std::string& file_;
};

}  // namespace

Literal parse_literal(std::string_view text, const std::string& file) {
  return Reader(text, file).whole();
}

void fail_in_header(const std::string& file, std::string_view cause) {
  fail(ErrorCode::invalid_file, fmt::format("the .npy header is damaged: {}", cause),
       {.location = Location(file), .remedy = "Save the array again with numpy.save."});
}

}  // namespace heddle::cli::npy
