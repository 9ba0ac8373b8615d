#pragma once

#include <string>
#include <vector>

namespace heddle::nvrtc {

struct IncludedName {
  std::string name;
  bool is_quoted = false;
};

struct Directives {
  std::vector<IncludedName> names;  ///< of `#include`, `#include_next` and `__has_include`
  /// Whether the result can depend on more: on a name that a macro gives, or on the clock.
  bool is_unpredictable = false;
};

/// Errs towards too many: it reads both sides of an `#if`, and the inside of comments and strings.
[[nodiscard]] Directives find_directives(std::string text);

}  // namespace heddle::nvrtc
