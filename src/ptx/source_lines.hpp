#pragma once

#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "ptx/lexer.hpp"

namespace heddle::ptx {

/// Whether the file is, by its path, one of the CUDA toolkit's or a standard header of Heddle's.
[[nodiscard]] bool is_library_header(std::string_view path);

/// Reads `.loc`. A line of a library header is replaced by the line that it was inlined at, since
/// the user wants to hear of their own code.
class SourceLines {
 public:
  /// `.file` may come last, so it looks for those in the whole text first.
  explicit SourceLines(std::string_view text);

  /// After the directive's name.
  [[nodiscard]] SourceLine parse(Lexer& lexer);

 private:
  std::set<int> library_files_;
  std::map<std::tuple<int, int, int>, SourceLine> replacements_;  // the latest for each place
};

}  // namespace heddle::ptx
