#include "ptx/parse_operand.hpp"

#include "ptx/parse_constant.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using Kind = Token::Kind;

struct OperandParser {
  Lexer& lexer;
  const Scopes& scopes;

  [[nodiscard]] Element element() const {
    if (at_constant(lexer)) return parse_constant(lexer);
    Element named = scopes.resolve(lexer.expect(Kind::word, "an operand").text);
    if (auto* symbol = std::get_if<Symbol>(&named)) {
      if (const auto special = special_named(symbol->name)) return *special;
      symbol->offset = parse_offset(lexer);
    }
    return named;
  }

  [[nodiscard]] Group group(Group::Kind kind, std::string_view closer) const {
    Group result{.kind = kind};
    if (lexer.accept(closer)) return result;
    do {
      result.elements.push_back(element());
    } while (lexer.accept(","));
    lexer.expect(closer);
    return result;
  }

  [[nodiscard]] Address address() const {
    const Position start = lexer.peek().position;
    const Element base = element();
    Address result;
    std::uint64_t offset = parse_offset(lexer);
    if (const auto* reg = std::get_if<Register>(&base)) {
      result.base = *reg;
    } else if (const auto* symbol = std::get_if<Symbol>(&base)) {
      result.base = Symbol{symbol->name};
      offset += symbol->offset;
    } else if (const auto* number = std::get_if<Immediate>(&base);
               number != nullptr && number->kind == Immediate::Kind::integer) {
      offset += number->bits;
    } else {
      lexer.fail_at(start, "an address must be a register, a variable or an integer");
    }
    result.offset = static_cast<std::int64_t>(offset);
    if (lexer.accept(",")) {
      lexer.expect("{");
      result.coordinates = group(Group::Kind::vector, "}").elements;
    }
    lexer.expect("]");
    return result;
  }

  /// A register, with what follows its dot if it has one.
  [[nodiscard]] std::optional<Selection> selection_named(std::string_view name) const {
    const std::size_t dot = name.find('.');
    const Element whole = scopes.resolve(name.substr(0, dot));
    const auto* reg = std::get_if<Register>(&whole);
    if (reg == nullptr || name.ends_with('.')) return std::nullopt;
    return Selection{*reg, dot == std::string_view::npos ? "" : std::string(name.substr(dot + 1))};
  }

  /// Takes `sign` if a name follows it, and not a constant.
  [[nodiscard]] bool accept_before_name(std::string_view sign) const {
    if (!lexer.at(sign)) return false;
    Lexer ahead = lexer;
    ahead.take();
    return !at_constant(ahead) && lexer.accept(sign);
  }

  [[nodiscard]] Selection negative_selection() const {
    const Token name = lexer.expect(Kind::word, "a register");
    std::optional<Selection> selection = selection_named(name.text);
    if (!selection) lexer.fail_at(name.position, quoted(name.text) + " is not a declared register");
    selection->negative = true;
    return *selection;
  }

  [[nodiscard]] Operand operand(Opcode opcode) const {
    if (lexer.at(Kind::punctuation)) {
      if (lexer.accept("[")) return address();
      if (lexer.accept("{")) return group(Group::Kind::vector, "}");
      if (opcode == Opcode::call && lexer.accept("(")) return group(Group::Kind::list, ")");
      if (accept_before_name("!")) return Negated{parse_register(lexer, scopes)};
      if (opcode == Opcode::vmad && accept_before_name("-")) return negative_selection();
    } else if (std::optional<Group> vector = scopes.find_vector(lexer.peek().text)) {
      lexer.take();
      return std::move(*vector);
    }
    Element first = element();
    if (lexer.accept("|")) return Group{Group::Kind::pair, {std::move(first), element()}};
    if (const auto* symbol = std::get_if<Symbol>(&first); symbol && symbol->offset == 0) {
      if (const auto x =
              symbol->name.starts_with('%') ? special_named(symbol->name + ".x") : std::nullopt) {
        const auto axis = [&](int i) { return static_cast<Special>(static_cast<int>(*x) + i); };
        return Group{Group::Kind::vector, {*x, axis(1), axis(2), Immediate(0)}};
      }
      if (auto selection = selection_named(symbol->name); selection && !selection->selector.empty())
        return std::move(*selection);
    }
    return std::visit([](auto& value) -> Operand { return std::move(value); }, first);
  }
};

}  // namespace

Register parse_register(Lexer& lexer, const Scopes& scopes) {
  const Token name = lexer.expect(Kind::word, "a register");
  const Element element = scopes.resolve(name.text);
  if (const auto* reg = std::get_if<Register>(&element)) return *reg;
  lexer.fail_at(name.position, quoted(name.text) + " is not a declared register");
}

Operand parse_operand(Lexer& lexer, const Scopes& scopes, Opcode opcode) {
  return OperandParser{lexer, scopes}.operand(opcode);
}

}  // namespace heddle::ptx
