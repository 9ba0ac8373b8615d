#include "ptx/parse_declaration.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <span>

#include "ptx/parse_constant.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using Kind = Token::Kind;

constexpr std::uint64_t most_elements = std::uint64_t{1} << 40;

std::uint32_t parse_u32(Lexer& lexer, std::string_view what) {
  return static_cast<std::uint32_t>(lexer.expect_count(what, UINT32_MAX));
}

Version parse_version(Lexer& lexer) {
  if (!lexer.accept(".version")) lexer.fail_expecting("'.version', which starts all PTX");
  const Token token = lexer.expect(Kind::number, "a version such as 8.0");
  const std::size_t dot = token.text.find('.');
  const std::optional<int> major = read_whole<int>(token.text.substr(0, dot));
  const std::optional<int> minor = read_whole<int>(token.text.substr(dot + 1));
  if (dot == std::string_view::npos || !major || !minor) {
    lexer.fail_at(token.position, quoted(token.text) + " is not a version such as 8.0");
  }
  return {*major, *minor};
}

Target parse_target(Lexer& lexer) {
  const Position start = lexer.peek().position;
  lexer.expect(".target");
  std::optional<Target> target;
  do {
    // The other words, such as `debug`, choose nothing that Heddle has.
    if (const auto named = Target::named(lexer.expect(Kind::word, "a target").text)) target = named;
  } while (lexer.accept(","));
  if (!target) lexer.fail_at(start, "'.target' names no architecture such as sm_80");
  return *target;
}

std::uint32_t parse_alignment(Lexer& lexer) {
  const Position start = lexer.peek().position;
  const auto alignment = static_cast<std::uint32_t>(lexer.expect_count("an alignment", 1 << 20));
  if (!std::has_single_bit(alignment)) lexer.fail_at(start, "an alignment must be a power of two");
  return alignment;
}

/// What the names of one declaration share. `count` is the length of the vector, if it is one.
Variable parse_common_part(Lexer& lexer) {
  Variable variable{.space = peek_space(lexer).value_or(Space::reg)};
  lexer.take();
  bool has_type = false;
  while (lexer.at(Kind::directive) || !has_type) {
    if (lexer.accept(".align")) {
      // After `.ptr`, the alignment is that of what is pointed to.
      const std::uint32_t alignment = parse_alignment(lexer);
      if (!variable.is_pointer) variable.alignment = alignment;
    } else if (lexer.accept(".attribute")) {
      lexer.expect("(");
      lexer.expect(".managed");
      lexer.expect(")");
      variable.is_managed = true;
    } else if (lexer.at(".v2") || lexer.at(".v4")) {
      variable.count = lexer.take().text == ".v2" ? 2 : 4;
    } else if (variable.space == Space::param && lexer.accept(".ptr")) {
      variable.is_pointer = true;
      if (peek_space(lexer)) lexer.take();
    } else if (variable.space == Space::param && at_opaque_type(lexer)) {
      lexer.take();
      variable.type = Type::u64;  // a handle
      has_type = true;
    } else if (!has_type) {
      variable.type = parse_type(lexer);
      has_type = true;
    } else {
      lexer.fail_expecting("a name");
    }
  }
  if (variable.count && variable.alignment == 0) {
    variable.alignment = static_cast<std::uint32_t>(variable.size());
  }
  return variable;
}

InitialAddress parse_initial_address(Lexer& lexer) {
  InitialAddress address{.generic = lexer.accept("generic")};
  if (address.generic) lexer.expect("(");
  address.symbol.name = lexer.expect_name("a variable").text;
  if (address.generic) lexer.expect(")");
  address.symbol.offset = parse_offset(lexer);
  return address;
}

std::variant<Immediate, InitialAddress> parse_initial_value(Lexer& lexer) {
  if (!at_constant(lexer) && lexer.at(Kind::word)) return parse_initial_address(lexer);
  const Position start = lexer.peek().position;
  const Immediate mask = parse_constant(lexer);
  if (!lexer.accept("(")) return mask;

  const int shift = std::countr_zero(mask.bits) & 56;
  if (mask.bits != std::uint64_t{0xff} << shift) lexer.fail_at(start, "a mask must pick one byte");
  std::variant<Immediate, InitialAddress> value;
  if (at_constant(lexer)) {
    value = Immediate((parse_constant(lexer).bits & mask.bits) >> shift);
  } else {
    value.emplace<InitialAddress>(parse_initial_address(lexer)).byte =
        static_cast<std::uint8_t>(shift / 8);
  }
  lexer.expect(")");
  return value;
}

/// `extents` are those of the dimensions that these braces span.
void parse_initialiser(Lexer& lexer, Variable& variable, std::span<const std::uint64_t> extents,
                       Allowance& allowance) {
  if (extents.empty()) {
    lexer.append(variable.initial_values, parse_initial_value(lexer));
    return;
  }
  std::uint64_t stride = 1;
  for (const std::uint64_t extent : extents.subspan(1)) stride *= extent;
  const std::size_t first = variable.initial_values.size();
  lexer.expect("{");
  std::uint64_t index = 0;
  do {
    const std::uint64_t start = first + index * stride;
    if (index++ == extents.front() && extents.front() != 0) {
      lexer.fail_at(lexer.peek().position, quoted(variable.name) + " has too many initial values");
    }
    allowance.spend(start - variable.initial_values.size(), sizeof variable.initial_values[0],
                    lexer, "zeros after short inner initialisers");
    variable.initial_values.resize(start, Immediate(0));
    parse_initialiser(lexer, variable, extents.subspan(1), allowance);
  } while (lexer.accept(","));
  lexer.expect("}");
  if (extents.front() == 0) variable.count = index * stride;
}

/// A parameter has no `allowance`, and no initialiser.
Variable parse_declarator(Lexer& lexer, Variable variable, Allowance* allowance = nullptr) {
  const Token name = lexer.at("_") ? lexer.take() : lexer.expect_name("a name");
  variable.name = name.text;
  variable.position = name.position;

  constexpr std::size_t most_dimensions = 16;
  const std::optional<std::uint64_t> vector_length = variable.count;
  std::vector<std::uint64_t> extents;
  std::uint64_t count = vector_length.value_or(1);
  while (lexer.accept("[")) {
    const bool open = extents.empty() && lexer.at("]");
    const std::uint64_t extent = open ? 0 : lexer.expect_count("an array's size", most_elements);
    if (!open && extent == 0) lexer.fail_at(name.position, quoted(name.text) + " has size 0");
    if (extent > most_elements / count || extents.size() == most_dimensions) {
      lexer.fail_at(
          name.position,
          fmt::format("{} is too large: an array has at most {} elements, in {} dimensions",
                      quoted(name.text), most_elements, most_dimensions));
    }
    count *= std::max<std::uint64_t>(extent, 1);
    extents.push_back(extent);
    lexer.expect("]");
  }
  if (!extents.empty()) variable.count = extents.front() == 0 ? 0 : count;
  if (vector_length) extents.push_back(*vector_length);
  if (allowance != nullptr && lexer.accept("="))
    parse_initialiser(lexer, variable, extents, *allowance);
  return variable;
}

std::vector<Variable> parse_parameters(Lexer& lexer, bool of_kernel = false) {
  std::vector<Variable> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    if (!lexer.at(".param") && (of_kernel || !lexer.at(".reg"))) lexer.fail_expecting("'.param'");
    parameters.push_back(parse_declarator(lexer, parse_common_part(lexer)));
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

/// Those that only guide a GPU's compiler.
bool skip_advice(Lexer& lexer) {
  if (lexer.accept(".noreturn")) return true;
  for (const char* directive :
       {".maxnctapersm", ".maxclusterrank", ".abi_preserve", ".abi_preserve_control"}) {
    if (!lexer.accept(directive)) continue;
    lexer.expect_number();
    return true;
  }
  return false;
}

Dim3 parse_extent(Lexer& lexer) {
  std::array<std::uint32_t, 3> extent{1, 1, 1};
  std::size_t given = 0;
  do {
    extent[given++] = static_cast<std::uint32_t>(lexer.expect_count("a thread count", 1 << 20));
  } while (given < 3 && lexer.accept(","));
  return {extent[0], extent[1], extent[2]};
}

}  // namespace

Module parse_header(Lexer& lexer) {
  Module module;
  module.version = parse_version(lexer);
  module.position = lexer.peek().position;
  module.target = parse_target(lexer);
  while (lexer.at(".target")) module.target = parse_target(lexer);
  module.address_size = 32;
  if (lexer.accept(".address_size")) {
    if (!lexer.at("32") && !lexer.at("64")) lexer.fail_expecting("32 or 64");
    module.address_size = lexer.take().text == "64" ? 64 : 32;
  }
  return module;
}

Linkage parse_linkage(Lexer& lexer) {
  if (lexer.accept(".visible") || lexer.accept(".common")) return Linkage::visible;
  if (lexer.accept(".extern")) return Linkage::external;
  if (lexer.accept(".weak")) return Linkage::weak;
  return Linkage::internal;
}

std::optional<Space> peek_space(const Lexer& lexer) {
  if (!lexer.at(Kind::directive)) return std::nullopt;
  for (const Space space :
       {Space::global, Space::shared, Space::local, Space::constant, Space::param}) {
    if (lexer.peek().text.substr(1) == name_of(space)) return space;
  }
  return std::nullopt;
}

bool at_opaque_type(const Lexer& lexer) {
  return lexer.at(".texref") || lexer.at(".samplerref") || lexer.at(".surfref");
}

std::vector<Pragma> parse_pragma(Lexer& lexer) {
  std::vector<Pragma> pragmas;
  do {
    pragmas.push_back({from_string_literal(lexer.expect(Kind::string, "a string").text)});
  } while (lexer.accept(","));
  lexer.expect(";");
  return pragmas;
}

Type parse_type(Lexer& lexer) {
  const auto type =
      lexer.at(Kind::directive) ? type_named(lexer.peek().text.substr(1)) : std::nullopt;
  if (!type || *type >= Type::u4) lexer.fail_expecting("a scalar type such as '.u32'");
  lexer.take();
  return *type;
}

std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage, Allowance& allowance) {
  Variable common = parse_common_part(lexer);
  common.linkage = linkage;
  std::vector<Variable> variables;
  do {
    variables.push_back(parse_declarator(lexer, common, &allowance));
  } while (lexer.accept(","));
  lexer.expect(";");
  return variables;
}

Function parse_prototype(Lexer& lexer, Linkage linkage, bool skip_unknown) {
  Function function{.is_kernel = lexer.at(".entry"), .linkage = linkage};
  function.position = lexer.take().position;
  if (!function.is_kernel) function.results = parse_parameters(lexer);
  function.name = lexer.expect_name("a name").text;
  function.parameters = parse_parameters(lexer, function.is_kernel);
  while (!lexer.at("{") && !lexer.at(";")) {
    if (lexer.accept(".maxntid")) {
      function.bounds.max_threads = parse_extent(lexer);
    } else if (lexer.accept(".reqntid")) {
      function.bounds.required_threads = parse_extent(lexer);
    } else if (lexer.accept(".minnctapersm")) {
      function.bounds.min_blocks = parse_u32(lexer, "a block count");
    } else if (lexer.accept(".maxnreg")) {
      function.bounds.max_registers = parse_u32(lexer, "a register count");
    } else if (lexer.accept(".reqnctapercluster")) {
      function.bounds.required_cluster = parse_extent(lexer);
    } else if (lexer.accept(".explicitcluster")) {
      function.bounds.needs_cluster = true;
    } else if (lexer.accept(".pragma")) {
      static_cast<void>(parse_pragma(lexer));
    } else if (skip_unknown && !lexer.at(Kind::end)) {
      lexer.take();
    } else if (!skip_advice(lexer)) {
      lexer.fail_expecting(fmt::format("the body of {}", quoted(function.name)));
    }
  }
  function.has_body = lexer.at("{");
  return function;
}

CallTargets parse_call_prototype(Lexer& lexer) {
  CallTargets prototype;
  prototype.results = parse_parameters(lexer);
  lexer.expect("_");
  prototype.parameters = parse_parameters(lexer);
  while (skip_advice(lexer)) {
  }
  lexer.expect(";");
  return prototype;
}

}  // namespace heddle::ptx
