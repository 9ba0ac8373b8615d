#include "ptx/parse_body.hpp"

#include <algorithm>

#include "ptx/parse_declaration.hpp"
#include "ptx/parse_operand.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using Kind = Token::Kind;

class BodyParser {
 public:
  BodyParser(Lexer& lexer, BodyContext& context, Function& function)
      : lexer_(lexer),
        context_(context),
        function_(function),
        scopes_(lexer, context.fresh_names, function) {}

  void run() {
    scopes_.open(lexer_.peek().position);
    lexer_.expect("{");
    for (const auto* list : {&function_.results, &function_.parameters}) {
      for (const Variable& formal : *list) {
        if (formal.space == Space::reg)
          scopes_.declare_registers(formal.name, formal.position, formal.type, std::nullopt);
      }
    }
    while (!scopes_.empty()) {
      for (const std::string_view comment : lexer_.comments()) {
        lexer_.append(function_.body, Comment{printable(comment)});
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
      scopes_.open(start);
    } else if (lexer_.accept("}")) {
      scopes_.close();
    } else if (lexer_.accept(".loc")) {
      context_.source = context_.lines.parse(lexer_);
    } else if (lexer_.accept(".reg")) {
      parse_registers();
    } else if (lexer_.accept(".pragma")) {
      std::ranges::move(parse_pragma(lexer_), std::back_inserter(function_.body));
    } else if (const Linkage linkage = parse_linkage(lexer_); peek_space(lexer_)) {
      for (Variable& variable : parse_variables(lexer_, linkage, context_.allowance))
        declare(std::move(variable));
    } else if (!lexer_.accept(";")) {
      lexer_.fail_expecting("an instruction, a declaration or '}'");
    }
  }

  void declare(Variable variable) {
    variable.name = scopes_.declare_symbol(variable.name, variable.position);
    for (auto& value : variable.initial_values) {
      auto* address = std::get_if<InitialAddress>(&value);
      if (address == nullptr) continue;
      const Element named = scopes_.resolve(address->symbol.name);
      if (const auto* symbol = std::get_if<Symbol>(&named)) address->symbol.name = symbol->name;
    }
    lexer_.append(function_.variables, std::move(variable));
  }

  /// `<N>` after a name.
  std::optional<std::uint32_t> parse_range() {
    if (!lexer_.accept("<")) return std::nullopt;
    const auto count = static_cast<std::uint32_t>(lexer_.expect_count("a count", INT32_MAX));
    lexer_.expect(">");
    return count;
  }

  void parse_registers() {
    const std::uint32_t length = lexer_.accept(".v2") ? 2 : lexer_.accept(".v4") ? 4 : 1;
    const Type type = parse_type(lexer_);
    do {
      const Token name = lexer_.expect_name("a register's name");
      if (length > 1) {
        scopes_.declare_vector(name.text, name.position, type, length);
      } else {
        scopes_.declare_registers(name.text, name.position, type, parse_range());
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void parse_branch_targets(std::string name) {
    constexpr std::uint64_t bytes_of_a_use = 256;
    const std::size_t list = function_.branch_targets.size();
    function_.branch_targets.push_back({.name = std::move(name)});
    const auto add = [&](std::string label, Position position) {
      std::vector<Label>& labels = function_.branch_targets[list].labels;
      scopes_.use_label(std::move(label), position, [this, list, i = labels.size()](Label found) {
        function_.branch_targets[list].labels[i] = found;
      });
      labels.emplace_back();
    };
    do {
      const Token label = lexer_.expect_name("a label");
      const std::optional<std::uint32_t> count = parse_range();
      context_.allowance.spend(count.value_or(0), bytes_of_a_use + label.text.size(), lexer_,
                               "ranges of labels");
      for (std::uint32_t i = 0; i < count.value_or(1); ++i)
        add(std::string(label.text) + (count ? std::to_string(i) : ""), label.position);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  CallTargets parse_call_targets() {
    CallTargets targets;
    do {
      targets.functions.emplace_back(lexer_.expect_name("a function").text);
    } while (lexer_.accept(","));
    lexer_.expect(";");
    return targets;
  }

  /// After the colon.
  void parse_labelled(const Token& name) {
    if (lexer_.accept(".branchtargets")) {
      parse_branch_targets(scopes_.declare_symbol(name.text, name.position));
    } else if (lexer_.at(".calltargets") || lexer_.at(".callprototype")) {
      CallTargets targets = lexer_.take().text == ".calltargets" ? parse_call_targets()
                                                                 : parse_call_prototype(lexer_);
      targets.name = scopes_.declare_symbol(name.text, name.position);
      lexer_.append(function_.call_targets, std::move(targets));
    } else {
      lexer_.append(function_.body, LabelMark{scopes_.declare_label(name)});
    }
  }

  const Form& form_of(const Token& spelling) {
    const auto known = context_.forms.find(spelling.text);
    if (known != context_.forms.end()) return known->second;
    return context_.forms
        .emplace(spelling.text, Form(spelling.text, lexer_.locate(spelling.position)))
        .first->second;
  }

  void parse_instruction_or_label() {
    std::optional<Guard> guard;
    if (lexer_.accept("@")) {
      const bool negated = lexer_.accept("!");
      guard = Guard{parse_register(lexer_, scopes_), negated};
    }
    const Token word = lexer_.expect(Kind::word, "an instruction");
    if (!guard && is_identifier(word.text) && lexer_.accept(":")) return parse_labelled(word);

    Instruction instruction{form_of(word), {}, guard, context_.source, word.position};
    const Opcode opcode = instruction.form.opcode();
    if (opcode == Opcode::bra) {
      const Token label = lexer_.expect_name("a label");
      const std::optional<Label> known = scopes_.find_label(label.text);
      if (!known) {
        scopes_.use_label(std::string(label.text), label.position,
                          [this, statement = function_.body.size()](Label found) {
                            std::get<Instruction>(function_.body[statement]).operands[0] = found;
                          });
      }
      instruction.operands.emplace_back(known.value_or(Label{}));
    } else if (!lexer_.at(";")) {
      instruction.operands.reserve(3);
      do {
        instruction.operands.push_back(parse_operand(lexer_, scopes_, opcode));
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    lexer_.append(function_.body, std::move(instruction));
  }

  Lexer& lexer_;
  BodyContext& context_;
  Function& function_;
  Scopes scopes_;
};

}  // namespace

void parse_body(Lexer& lexer, BodyContext& context, Function& function) {
  BodyParser(lexer, context, function).run();
}

}  // namespace heddle::ptx
