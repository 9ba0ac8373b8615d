#pragma once

#include <string>

namespace heddle {

/// The C++ line of a call: use `CallSite::here()` as a default argument. Heddle has its own
/// type because older clang lacks `std::source_location`.
struct CallSite {
  const char* file = "";
  int line = 0;

  static constexpr CallSite here(const char* file = __builtin_FILE(),
                                 int line = __builtin_LINE()) noexcept {
    return {file, line};
  }
};

/// A place in a user's file. An empty file, or a line or column of 0, is unknown.
struct Location {
  std::string file;
  int line = 0;
  int column = 0;

  Location() = default;
  explicit Location(std::string file_name, int line_number = 0, int column_number = 0);
  Location(CallSite site);

  /// `file:line:column`, without the unknown parts.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const Location&) const = default;
};

}  // namespace heddle
