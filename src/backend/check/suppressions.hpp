#pragma once

#include <optional>
#include <string>
#include <vector>

#include "heddle/check.hpp"

namespace heddle::check {

/// The rules of the file that `HEDDLE_CHECK_SUPPRESSIONS` names.
class Suppressions {
 public:
  /// Throws `InputError`, with the line, for a rule that it cannot read.
  [[nodiscard]] static Suppressions from_environment();

  [[nodiscard]] bool silences(const Finding& finding) const;

 private:
  struct Rule {
    std::optional<FindingKind> kind;
    std::string kernel = "*";
    std::string file = "*";
    int line = 0;

    void read_field(const std::string& field, const Location& place);
    [[nodiscard]] bool matches(const FindingSite& site) const;
  };

  std::vector<Rule> rules_;
};

}  // namespace heddle::check
