#pragma once

// The parts of the grammar that both `parse` and `outline` read.

#include <optional>
#include <vector>

#include "heddle/ptx/module.hpp"
#include "ptx/allowance.hpp"
#include "ptx/lexer.hpp"

namespace heddle::ptx {

/// `.version`, `.target` and `.address_size`, as an empty module.
[[nodiscard]] Module parse_header(Lexer& lexer);

[[nodiscard]] Linkage parse_linkage(Lexer& lexer);

/// The state space that the next token names, if it names one.
[[nodiscard]] std::optional<Space> peek_space(const Lexer& lexer);

/// That of a texture, a sampler or a surface.
[[nodiscard]] bool at_opaque_type(const Lexer& lexer);

/// After `.pragma`, to the semicolon.
[[nodiscard]] std::vector<Pragma> parse_pragma(Lexer& lexer);

[[nodiscard]] Type parse_type(Lexer& lexer);

/// From the state space to the semicolon.
[[nodiscard]] std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage,
                                                    Allowance& allowance);

/// From `.entry` or `.func` up to the body or the semicolon. Unknown directives there are an
/// error, unless `skip_unknown`.
[[nodiscard]] Function parse_prototype(Lexer& lexer, Linkage linkage, bool skip_unknown);

/// After `.callprototype`, to the semicolon.
[[nodiscard]] CallTargets parse_call_prototype(Lexer& lexer);

}  // namespace heddle::ptx
