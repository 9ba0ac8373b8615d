#include "ptx/parse_body.hpp"

#include <fmt/format.h>

#include <deque>
#include <unordered_set>

#include "ptx/parse_declaration.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using Kind = Token::Kind;

constexpr std::size_t deepest_scope = 256;

struct LabelUse {
  std::size_t statement;
  Token name;
};

/// Each map is from a name as written to an index into the function.
struct Scope {
  std::unordered_map<std::string_view, std::uint32_t> registers;
  std::unordered_map<std::string_view, std::uint32_t> register_ranges;
  std::unordered_map<std::string, std::uint32_t> variables;
  std::unordered_map<std::string_view, std::uint32_t> labels;
  std::vector<LabelUse> label_uses;
};

class BodyParser {
 public:
  BodyParser(Lexer& lexer, FormCache& forms, Function& function)
      : lexer_(lexer), forms_(forms), function_(function) {}

  void run() {
    lexer_.expect("{");
    scopes_.emplace_back();
    while (!scopes_.empty()) {
      for (const std::string_view comment : lexer_.comments()) {
        function_.body.emplace_back(Comment{printable(comment)});
      }
      parse_statement();
    }
  }

 private:
  void parse_statement() {
    const Position start = lexer_.peek().position;
    if (lexer_.at(Kind::word) || lexer_.at("@")) {
      parse_instruction_or_label();
    } else if (lexer_.accept("{")) {
      if (scopes_.size() == deepest_scope) {
        lexer_.fail_at(start, fmt::format("scopes are nested more than {} deep", deepest_scope));
      }
      scopes_.emplace_back();
    } else if (lexer_.accept("}")) {
      close_scope();
    } else if (lexer_.accept(".loc")) {
      parse_source_line(start.line);
    } else if (lexer_.accept(".reg")) {
      parse_registers();
    } else if (lexer_.accept(".pragma")) {
      do {
        const Token text = lexer_.expect(Kind::string, "a string");
        function_.body.emplace_back(Pragma{from_string_literal(text.text)});
      } while (lexer_.accept(","));
      lexer_.expect(";");
    } else if (const Linkage linkage = parse_linkage(lexer_); peek_space(lexer_)) {
      for (Variable& variable : parse_variables(lexer_, linkage)) declare(std::move(variable));
    } else if (lexer_.at(".callprototype")) {
      lexer_.fail_at(start, "calls through a pointer are not supported");
    } else if (!lexer_.accept(";")) {
      lexer_.fail_expecting("an instruction, a declaration or '}'");
    }
  }

  void parse_source_line(int text_line) {
    const auto number = [&] {
      return static_cast<int>(lexer_.expect_count("a number", INT32_MAX));
    };
    source_.file = number();
    source_.line = number();
    source_.column = number();
    if (source_.line == 0) source_ = {};
    if (lexer_.at(",")) lexer_.skip_line(text_line);  // where it was inlined
  }

  /// `name`, changed if it is taken or belongs to a nested scope.
  std::string flat_name(std::string_view name, std::string_view ending = "") {
    std::string flat(name);
    if (scopes_.size() == 1 && taken_.insert(flat + std::string(ending)).second) return flat;
    do {
      flat = fmt::format("{}${}_", name, ++renamed_);
    } while (!taken_.insert(flat + std::string(ending)).second);
    return flat;
  }

  template <class Map, class Name>
  void define(Map& map, const Name& name, std::size_t index, Position position) {
    if (!map.emplace(name, static_cast<std::uint32_t>(index)).second) {
      lexer_.fail_at(position, quoted(name) + " is declared twice");
    }
  }

  void declare(Variable variable) {
    define(scopes_.back().variables, variable.name, function_.variables.size(), variable.position);
    variable.name = flat_name(variable.name);
    function_.variables.push_back(std::move(variable));
  }

  void parse_registers() {
    const Type type = parse_type(lexer_);
    do {
      const Token name = lexer_.expect_name("a register's name");
      std::optional<std::uint32_t> count;
      if (lexer_.accept("<")) {
        count = static_cast<std::uint32_t>(lexer_.expect_count("a register count", INT32_MAX));
        lexer_.expect(">");
      }
      Scope& scope = scopes_.back();
      define(count ? scope.register_ranges : scope.registers, name.text, function_.registers.size(),
             name.position);
      function_.registers.push_back({flat_name(name.text, count ? "<>" : ""), type, count});
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void close_scope() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const LabelUse& use : scope.label_uses) {
      if (const auto label = scope.labels.find(use.name.text); label != scope.labels.end()) {
        std::get<Instruction>(function_.body[use.statement]).operands[0] = Label{label->second};
      } else if (scopes_.empty()) {
        lexer_.fail_at(use.name.position, "the label " + quoted(use.name.text) + " is not defined");
      } else {
        scopes_.back().label_uses.push_back(use);
      }
    }
  }

  std::optional<Register> find_in_ranges(const Scope& scope, std::string_view name) const {
    constexpr std::size_t most_digits = 10;
    const std::size_t first_digit = std::max(name.find_last_not_of("0123456789") + 1,
                                             name.size() - std::min(name.size(), most_digits));
    for (std::size_t cut = first_digit; cut < name.size(); ++cut) {
      const auto range = scope.register_ranges.find(name.substr(0, cut));
      if (range == scope.register_ranges.end()) continue;
      const std::uint64_t number = *read_whole<std::uint64_t>(name.substr(cut));
      const bool padded = name[cut] == '0' && cut + 1 < name.size();
      if (!padded && number < *function_.registers[range->second].count) {
        return Register{range->second, static_cast<std::uint32_t>(number)};
      }
    }
    return std::nullopt;
  }

  /// A name that no scope has is a parameter or belongs to the module; the verifier checks those.
  Element resolve(const Token& name) const {
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
      const Scope& scope = scopes_[depth];
      if (const auto reg = find_in_ranges(scope, name.text)) return *reg;
      if (const auto reg = scope.registers.find(name.text); reg != scope.registers.end()) {
        return Register{reg->second, 0};
      }
      const auto variable = scope.variables.find(std::string(name.text));
      if (variable != scope.variables.end()) {
        return Symbol{function_.variables[variable->second].name};
      }
    }
    if (name.text == "_") return Sink{};
    if (name.text == "WARP_SZ") return Immediate(32);
    return Symbol{std::string(name.text)};
  }

  Register parse_register() {
    const Token name = lexer_.expect(Kind::word, "a register");
    const Element element = resolve(name);
    if (const auto* reg = std::get_if<Register>(&element)) return *reg;
    lexer_.fail_at(name.position, quoted(name.text) + " is not a declared register");
  }

  Element parse_element() {
    if (lexer_.at(Kind::number) || lexer_.at("-")) return lexer_.expect_number();
    Element element = resolve(lexer_.expect(Kind::word, "an operand"));
    if (auto* symbol = std::get_if<Symbol>(&element)) symbol->offset = parse_offset(lexer_);
    return element;
  }

  Group parse_group(Group::Kind kind, std::string_view closer) {
    Group group{.kind = kind};
    if (lexer_.accept(closer)) return group;
    do {
      group.elements.push_back(parse_element());
    } while (lexer_.accept(","));
    lexer_.expect(closer);
    return group;
  }

  Address parse_address() {
    const Position start = lexer_.peek().position;
    const Element base = parse_element();
    Address address;
    std::uint64_t offset = parse_offset(lexer_);
    if (const auto* reg = std::get_if<Register>(&base)) {
      address.base = *reg;
    } else if (const auto* symbol = std::get_if<Symbol>(&base)) {
      address.base = Symbol{symbol->name};
      offset += symbol->offset;
    } else if (const auto* number = std::get_if<Immediate>(&base);
               number != nullptr && number->kind == Immediate::Kind::integer) {
      offset += number->bits;
    } else {
      lexer_.fail_at(start, "an address must be a register, a variable or an integer");
    }
    address.offset = static_cast<std::int64_t>(offset);
    lexer_.expect("]");
    return address;
  }

  Operand parse_operand() {
    if (lexer_.at(Kind::punctuation)) {
      if (lexer_.accept("[")) return parse_address();
      if (lexer_.accept("{")) return parse_group(Group::Kind::vector, "}");
      if (lexer_.accept("(")) return parse_group(Group::Kind::list, ")");
      if (lexer_.accept("!")) return Negated{parse_register()};
    }
    Element element = parse_element();
    if (lexer_.accept("|")) return Group{Group::Kind::pair, {std::move(element), parse_element()}};
    if (const auto* symbol = std::get_if<Symbol>(&element); symbol && symbol->offset == 0) {
      if (const auto special = special_named(symbol->name)) return *special;
    }
    return std::visit([](auto& value) -> Operand { return std::move(value); }, element);
  }

  const Form& form_of(const Token& spelling) {
    const auto known = forms_.find(spelling.text);
    if (known != forms_.end()) return known->second;
    return forms_.emplace(spelling.text, Form(spelling.text, lexer_.locate(spelling.position)))
        .first->second;
  }

  void parse_instruction_or_label() {
    std::optional<Guard> guard;
    if (lexer_.accept("@")) {
      const bool negated = lexer_.accept("!");
      guard = Guard{parse_register(), negated};
    }
    const Token word = lexer_.expect(Kind::word, "an instruction");
    if (!guard && is_identifier(word.text) && lexer_.accept(":")) {
      const Label label{static_cast<std::uint32_t>(function_.labels.size())};
      define(scopes_.back().labels, word.text, label.index, word.position);
      function_.labels.push_back(flat_name(word.text));
      function_.body.emplace_back(LabelMark{label});
      return;
    }

    Instruction instruction{form_of(word), {}, guard, source_, word.position};
    if (instruction.form.opcode() == Opcode::bra) {
      scopes_.back().label_uses.push_back({function_.body.size(), lexer_.expect_name("a label")});
      instruction.operands.emplace_back(Label{});
    } else if (!lexer_.at(";")) {
      instruction.operands.reserve(3);
      do {
        instruction.operands.push_back(parse_operand());
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    function_.body.emplace_back(std::move(instruction));
  }

  Lexer& lexer_;
  FormCache& forms_;
  Function& function_;
  std::deque<Scope> scopes_;
  std::unordered_set<std::string> taken_;
  int renamed_ = 0;
  SourceLine source_;
};

}  // namespace

void parse_body(Lexer& lexer, FormCache& forms, Function& function) {
  BodyParser(lexer, forms, function).run();
}

}  // namespace heddle::ptx
