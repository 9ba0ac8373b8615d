#pragma once

#include <cstdint>

#include "ptx/lexer.hpp"

namespace heddle::ptx {

/// Whether the next token can start a constant expression.
[[nodiscard]] bool at_constant(const Lexer& lexer);

/// A constant expression, with C's operators.
[[nodiscard]] Immediate parse_constant(Lexer& lexer);

/// `+N`, `-N` or `+-N` after a name or register; else 0.
[[nodiscard]] std::int64_t parse_offset(Lexer& lexer);

}  // namespace heddle::ptx
