#include "ptx/parse_constant.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using Kind = Immediate::Kind;

struct Number {
  Immediate value;
  bool is_unsigned = false;

  [[nodiscard]] bool is_integer() const { return value.kind == Kind::integer; }
  [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(value.bits); }
  [[nodiscard]] double as_real() const {
    if (value.kind == Kind::f64) return std::bit_cast<double>(value.bits);
    return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits));
  }
};

/// 0 for what is not a binary operator.
int precedence_of(const Token& token) {
  constexpr auto levels = std::to_array<std::array<std::string_view, 4>>({{"||"},
                                                                          {"&&"},
                                                                          {"|"},
                                                                          {"^"},
                                                                          {"&"},
                                                                          {"==", "!="},
                                                                          {"<", ">", "<=", ">="},
                                                                          {"<<", ">>"},
                                                                          {"+", "-"},
                                                                          {"*", "/", "%"}});
  if (token.kind != Token::Kind::punctuation || token.text == "," || token.text == ";" ||
      token.text == "]")
    return 0;
  const auto* level = std::ranges::find_if(
      levels, [&](const auto& symbols) { return std::ranges::count(symbols, token.text) > 0; });
  return level == levels.end() ? 0 : static_cast<int>(level - levels.begin()) + 1;
}

/// A comparison, or one of the four operations that integers and reals share.
template <class T>
std::optional<Immediate> calculate(std::string_view symbol, T a, T b) {
  if (symbol == "==" || symbol == "!=") return (a == b) == (symbol == "==");
  if (symbol == "<" || symbol == ">") return symbol == "<" ? a < b : a > b;
  if (symbol == "<=" || symbol == ">=") return symbol == "<=" ? a <= b : a >= b;
  if (symbol == "+" || symbol == "-") return symbol == "+" ? a + b : a - b;
  if (symbol == "*" || symbol == "/") return symbol == "*" ? a * b : a / b;
  return std::nullopt;
}

class ConstantParser {
 public:
  explicit ConstantParser(Lexer& lexer) : lexer_(lexer) {}

  Number conditional(int depth) {
    const Number condition = binary(1, depth);
    if (!lexer_.accept("?")) return condition;
    const Number yes = conditional(depth + 1);
    lexer_.expect(":");
    const Number no = conditional(depth + 1);
    return {condition.value.bits != 0 ? yes.value : no.value, yes.is_unsigned || no.is_unsigned};
  }

 private:
  Number binary(int lowest, int depth) {
    Number left = unary(depth);
    for (int level = precedence_of(lexer_.peek()); level >= lowest;
         level = precedence_of(lexer_.peek())) {
      const Token symbol = lexer_.take();
      left = apply(symbol, left, binary(level + 1, depth));
    }
    return left;
  }

  Number unary(int depth) {
    constexpr int deepest = 64;
    const Token first = lexer_.peek();
    if (depth > deepest) {
      lexer_.fail_at(first.position,
                     "this expression is nested more than " + std::to_string(deepest) + " deep");
    }
    if (first.kind == Token::Kind::number) {
      const Immediate value = lexer_.expect_number();
      return {value, first.text.ends_with('U') || value.bits > INT64_MAX};
    }
    if (lexer_.accept("WARP_SZ")) return {32};
    if (!at_constant(lexer_)) lexer_.fail_expecting("a number");
    lexer_.take();
    if (first.text == "(") return bracketed(depth + 1);

    Number number = unary(depth + 1);
    if (first.text == "+") return number;
    if (number.is_integer()) {
      const std::uint64_t bits = number.value.bits;
      if (first.text == "!") return {bits == 0};
      return first.text == "~" ? Number{~bits, true} : Number{0 - bits, number.is_unsigned};
    }
    if (first.text != "-") refuse_reals(first);
    number.value.bits ^= std::uint64_t{1} << (number.value.kind == Kind::f32 ? 31 : 63);
    return number;
  }

  /// After the opening bracket of a cast or a subexpression.
  Number bracketed(int depth) {
    if (lexer_.at(".s64") || lexer_.at(".u64")) {
      const bool is_unsigned = lexer_.take().text == ".u64";
      lexer_.expect(")");
      return {unary(depth).value, is_unsigned};
    }
    const Number inner = conditional(depth);
    lexer_.expect(")");
    return inner;
  }

  [[noreturn]] void refuse_reals(const Token& symbol) const {
    lexer_.fail_at(symbol.position, quoted(symbol.text) + " cannot take these kinds of number");
  }

  [[nodiscard]] Number apply(const Token& token, const Number& a, const Number& b) const {
    const std::string_view symbol = token.text;
    if (!a.is_integer() || !b.is_integer()) {
      const auto result = calculate(symbol, a.as_real(), b.as_real());
      if (!result || a.is_integer() || b.is_integer()) refuse_reals(token);
      return {*result};
    }
    const std::uint64_t x = a.value.bits;
    const std::uint64_t y = b.value.bits;
    const bool is_unsigned = a.is_unsigned || b.is_unsigned;
    if ((symbol == "/" || symbol == "%") && y == 0) lexer_.fail_at(token.position, "division by 0");
    if (symbol == "&&" || symbol == "||") return {symbol == "&&" ? x != 0 && y != 0 : (x | y) != 0};
    if (symbol == "<<") return {y < 64 ? x << y : 0, a.is_unsigned};
    if (symbol == ">>" && a.is_unsigned) return {y < 64 ? x >> y : 0, true};
    if (symbol == ">>") return {a.as_signed() >> std::min<std::uint64_t>(y, 63)};
    if (symbol == "&" || symbol == "|") return {symbol == "&" ? x & y : x | y, is_unsigned};
    if (symbol == "^" || symbol == "%") return {symbol == "^" ? x ^ y : x % y, is_unsigned};
    if (symbol == "/" && !is_unsigned)
      return b.as_signed() == -1 ? Number{0 - x} : Number{a.as_signed() / b.as_signed()};
    if (symbol.find_first_of("+-*/") == 0)
      return {calculate(symbol, x, y).value_or(0), is_unsigned};
    // With their top bits flipped, signed numbers compare as unsigned ones.
    const std::uint64_t flip = is_unsigned ? 0 : std::uint64_t{1} << 63;
    return {calculate(symbol, x ^ flip, y ^ flip).value_or(0)};
  }

  Lexer& lexer_;
};

}  // namespace

bool at_constant(const Lexer& lexer) {
  const Token& token = lexer.peek();
  if (token.kind == Token::Kind::word) return token.text == "WARP_SZ";
  return token.kind == Token::Kind::number ||
         (token.text.size() == 1 && token.text.find_first_of("+-~!(") == 0);
}

Immediate parse_constant(Lexer& lexer) { return ConstantParser(lexer).conditional(0).value; }

std::int64_t parse_offset(Lexer& lexer) {
  if (!lexer.at("+") && !lexer.at("-")) return 0;
  const Position start = lexer.peek().position;
  const Immediate offset = parse_constant(lexer);
  if (offset.kind != Kind::integer) lexer.fail_at(start, "an offset must be an integer");
  return static_cast<std::int64_t>(offset.bits);
}

}  // namespace heddle::ptx
