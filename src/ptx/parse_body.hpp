#pragma once

#include <string_view>
#include <unordered_map>

#include "heddle/ptx/module.hpp"
#include "ptx/allowance.hpp"
#include "ptx/scopes.hpp"
#include "ptx/source_lines.hpp"

namespace heddle::ptx {

/// What the bodies of one module share.
struct BodyContext {
  SourceLines lines;
  FreshNames fresh_names;
  SourceLine source;                                 ///< of the instructions now being read
  std::unordered_map<std::string_view, Form> forms;  ///< the spellings seen so far
  Allowance allowance;
};

/// Reads from `{` to its partner into `function`.
void parse_body(Lexer& lexer, BodyContext& context, Function& function);

}  // namespace heddle::ptx
