#include "heddle/ptx/module.hpp"
#include "ptx/parse_body.hpp"
#include "ptx/parse_declaration.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

void parse_file_name(Lexer& lexer, Module& module) {
  const auto number = static_cast<int>(lexer.expect_count("a file number", INT32_MAX));
  module.files[number] = from_string_literal(lexer.expect(Token::Kind::string, "a name").text);
  while (lexer.accept(",")) lexer.expect_number();  // its time and size
}

void parse_definition(Lexer& lexer, FormCache& forms, Module& module) {
  const Linkage linkage = parse_linkage(lexer);
  if (lexer.at(".entry") || lexer.at(".func")) {
    Function& function = module.functions.emplace_back(parse_prototype(lexer, linkage, false));
    if (!lexer.accept(";")) parse_body(lexer, forms, function);
  } else if (peek_space(lexer)) {
    for (Variable& variable : parse_variables(lexer, linkage)) {
      module.variables.push_back(std::move(variable));
    }
  } else {
    lexer.fail_expecting("a kernel, a function or a variable");
  }
}

}  // namespace

Module parse(std::string_view text, std::string_view file) {
  Lexer lexer(text, file);
  FormCache forms;
  Module module = parse_header(lexer);
  while (!lexer.at(Token::Kind::end)) {
    if (lexer.accept(".file")) {
      parse_file_name(lexer, module);
    } else if (lexer.accept(".section")) {
      lexer.take();  // only debuggers read these
      lexer.skip_braces();
    } else if (lexer.accept(".pragma")) {
      lexer.expect(Token::Kind::string, "a string");
      lexer.expect(";");
    } else {
      parse_definition(lexer, forms, module);
    }
  }
  verify(module, file);
  return module;
}

}  // namespace heddle::ptx
