#include <algorithm>

#include "base/source_text.hpp"
#include "heddle/program.hpp"
#include "ptx/name_table.hpp"
#include "ptx/parse_body.hpp"
#include "ptx/parse_declaration.hpp"
#include "ptx/partial_module.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

class ModuleParser {
 public:
  /// With `faults`, it goes on after a function that it cannot read.
  ModuleParser(std::string_view text, std::string_view file, FunctionFaults* faults)
      : lexer_(text, file),
        file_(file),
        faults_(faults),
        context_{SourceLines(text), FreshNames(text)},
        module_(parse_header(lexer_)) {}

  Module run() {
    while (!lexer_.at(Token::Kind::end)) {
      if (lexer_.accept(".file")) {
        parse_file_name();
      } else if (lexer_.accept(".section")) {
        lexer_.take();  // only debuggers read these
        lexer_.skip_braces();
      } else if (lexer_.accept(".pragma")) {
        static_cast<void>(parse_pragma(lexer_));
      } else if (lexer_.accept(".alias")) {
        parse_alias();
      } else {
        parse_definition();
      }
    }
    point_at_sources();
    verify(module_, file_, faults_);
    return std::move(module_);
  }

 private:
  /// What is sound but not supported is the user's to change, so its place is in their source.
  void point_at_sources() {
    for (const auto& [name, source] : refused_lines_) {
      const auto file = module_.files.find(source.file);
      if (source.line == 0 || file == module_.files.end()) continue;
      InputError& fault = faults_->at(name);
      fault = InputError(fault.code(), fault.cause(),
                         {.location = Location(file->second, source.line)});
    }
  }

  void parse_file_name() {
    const auto number = static_cast<int>(lexer_.expect_count("a file number", INT32_MAX));
    module_.files[number] = from_string_literal(lexer_.expect(Token::Kind::string, "a name").text);
    while (lexer_.accept(",")) lexer_.expect_number();  // its time and size
  }

  void parse_alias() {
    const Token name = lexer_.expect_name("a function");
    const std::size_t* first = first_declarations_.find(name.text);
    if (first == nullptr || module_.functions[*first].has_body)
      lexer_.fail_at(name.position, quoted(name.text) + " must be declared, without a body");
    lexer_.expect(",");
    module_.functions[*first].alias_of = lexer_.expect_name("a function").text;
    lexer_.expect(";");
  }

  Function parse_function(Linkage linkage) {
    const Lexer start = lexer_;
    context_.source = {};
    try {
      Function function = parse_prototype(lexer_, linkage, false);
      if (!lexer_.accept(";")) parse_body(lexer_, context_, function);
      return function;
    } catch (const InputError& fault) {
      if (faults_ == nullptr) throw;
      lexer_ = start;
      Function function = parse_prototype(lexer_, linkage, true);
      if (!lexer_.accept(";")) lexer_.skip_braces();
      faults_->emplace(function.name, fault);
      if (fault.code() == ErrorCode::unsupported)
        refused_lines_.emplace(function.name, context_.source);
      function.has_body = false;
      return function;
    }
  }

  /// Only the instructions that the table lacks can use a texture, a sampler or a surface.
  bool skip_opaque_variable() {
    Lexer ahead = lexer_;
    ahead.take();
    if (!at_opaque_type(ahead)) return false;
    while (!ahead.at(Token::Kind::end) && !ahead.at(";")) ahead.take();
    ahead.expect(";");
    lexer_ = ahead;
    return true;
  }

  void parse_definition() {
    const Linkage linkage = parse_linkage(lexer_);
    if (lexer_.at(".entry") || lexer_.at(".func")) {
      lexer_.append(module_.functions, parse_function(linkage));
      first_declarations_.insert(module_.functions.back().name, module_.functions.size() - 1);
    } else if (!peek_space(lexer_)) {
      lexer_.fail_expecting("a kernel, a function or a variable");
    } else if (faults_ == nullptr || !skip_opaque_variable()) {
      std::ranges::move(parse_variables(lexer_, linkage, context_.allowance),
                        std::back_inserter(module_.variables));
    }
  }

  Lexer lexer_;
  std::string_view file_;
  FunctionFaults* faults_;
  BodyContext context_;
  std::map<std::string, SourceLine> refused_lines_;         // by function
  NameTable<std::size_t, std::string> first_declarations_;  // of functions
  Module module_;
};

}  // namespace

Module parse(std::string_view text, std::string_view file) {
  if (is_wide(text)) return parse(Program(std::string(text), std::string(file)).ptx(), file);
  return ModuleParser(text, file, nullptr).run();
}

PartialModule parse_partly(std::string_view text, std::string_view file) {
  PartialModule partial;
  for (Lexer header(text, file); !header.at(".address_size") && !header.at(Token::Kind::end);
       header.take())
    partial.is_debug = partial.is_debug || header.at("debug");
  partial.module = ModuleParser(text, file, &partial.faults).run();
  const InputError* first_fault = nullptr;
  bool has_sound_kernel = false;
  for (Function& function : partial.module.functions) {
    const auto fault = partial.faults.find(function.name);
    if (fault == partial.faults.end()) {
      has_sound_kernel = has_sound_kernel || (function.is_kernel && function.has_body);
      continue;
    }
    if (function.is_kernel && first_fault == nullptr) first_fault = &fault->second;
    function.has_body = false;
    function.body.clear();
    function.variables.clear();
  }
  if (first_fault != nullptr && !has_sound_kernel) throw InputError(*first_fault);
  return partial;
}

}  // namespace heddle::ptx
