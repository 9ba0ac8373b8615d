#pragma once

#include <string_view>
#include <unordered_map>

#include "heddle/ptx/module.hpp"
#include "ptx/lexer.hpp"

namespace heddle::ptx {

/// Spellings seen so far, as views of the text.
using FormCache = std::unordered_map<std::string_view, Form>;

/// Reads from `{` to its partner into `function`.
void parse_body(Lexer& lexer, FormCache& forms, Function& function);

}  // namespace heddle::ptx
