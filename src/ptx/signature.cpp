#include "heddle/ptx/signature.hpp"

#include "base/rounding.hpp"
#include "base/source_text.hpp"
#include "heddle/program.hpp"
#include "ptx/parse_declaration.hpp"

namespace heddle::ptx {

Signature signature_of(const Function& kernel, std::string_view file) {
  Signature signature{.name = kernel.name,
                      .bounds = kernel.bounds,
                      .location = Location(std::string(file), kernel.position.line)};
  const std::string prefix = kernel.name + "_";
  for (const Variable& variable : kernel.parameters) {
    const bool prefixed = variable.name.size() > prefix.size() && variable.name.starts_with(prefix);
    const std::size_t offset = round_up(signature.argument_bytes, variable.effective_alignment());
    signature.parameters.push_back({.name = variable.name.substr(prefixed ? prefix.size() : 0),
                                    .type = variable.type,
                                    .is_array = variable.count.has_value(),
                                    .is_pointer = variable.is_pointer,
                                    .size = variable.size(),
                                    .offset = offset});
    signature.argument_bytes = offset + variable.size();
  }
  return signature;
}

Outline outline(std::string_view text, std::string_view file) {
  if (is_wide(text)) return outline(Program(std::string(text), std::string(file)).ptx(), file);
  Lexer lexer(text, file);
  const Module header = parse_header(lexer);
  Outline result{header.version, header.target, header.address_size, {}};
  while (!lexer.at(Token::Kind::end)) {
    if (lexer.at(".entry")) {
      const Function kernel = parse_prototype(lexer, Linkage::visible, true);
      if (kernel.has_body) result.kernels.push_back(signature_of(kernel, file));
    } else if (lexer.at("{")) {
      lexer.skip_braces();
    } else {
      lexer.take();
    }
  }
  return result;
}

}  // namespace heddle::ptx
