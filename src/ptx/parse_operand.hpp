#pragma once

#include "ptx/scopes.hpp"

namespace heddle::ptx {

[[nodiscard]] Register parse_register(Lexer& lexer, const Scopes& scopes);

/// Any operand of `opcode` but a label.
[[nodiscard]] Operand parse_operand(Lexer& lexer, const Scopes& scopes, Opcode opcode);

}  // namespace heddle::ptx
