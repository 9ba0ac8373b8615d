#include "backend/check/suppressions.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/source_name.hpp"
#include "base/source_text.hpp"
#include "ptx/text.hpp"

namespace heddle::check {
namespace {

bool fits(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

FindingKind kind_named(const std::string& name, const Location& place) {
  std::array<std::string_view, static_cast<std::size_t>(FindingKind::deadlock) + 1> names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = name_of(static_cast<FindingKind>(i));
    if (names[i] == name) return static_cast<FindingKind>(i);
  }
  fail(ErrorCode::invalid_file, ptx::quoted(name) + " is not a kind of finding",
       {.location = place, .remedy = fmt::format("Use one of: {}.", fmt::join(names, ", "))});
}

}  // namespace

void Suppressions::Rule::read_field(const std::string& field, const Location& place) {
  const std::size_t equals = field.find('=');
  const std::string key = field.substr(0, equals);
  const std::string value = equals == std::string::npos ? "" : field.substr(equals + 1);
  if (value.empty() || (key != "kind" && key != "kernel" && key != "line")) {
    fail(ErrorCode::invalid_file, ptx::quoted(field) + " is not a field of a suppression",
         {.location = place, .remedy = "Write kind=KIND, kernel=PATTERN or line=FILE[:LINE]."});
  }
  if (key == "kind") kind = kind_named(value, place);
  if (key == "kernel") kernel = value;
  if (key != "line") return;
  const std::size_t colon = value.rfind(':');
  file = value.substr(0, colon);
  if (colon == std::string::npos) return;
  line = ptx::read_whole<int>(std::string_view(value).substr(colon + 1)).value_or(0);
  if (line <= 0)
    fail(ErrorCode::invalid_file, ptx::quoted(value) + " does not end in a line number",
         {.location = place});
}

bool Suppressions::Rule::matches(const FindingSite& site) const {
  return (fits(kernel, site.kernel) || fits(kernel, source_name(site.kernel))) &&
         (fits(file, site.location.file) || fits("*/" + file, site.location.file)) &&
         (line == 0 || line == site.location.line);
}

Suppressions Suppressions::from_environment() {
  Suppressions all;
  const std::string path = environment("HEDDLE_CHECK_SUPPRESSIONS");
  if (path.empty()) return all;
  const std::optional<std::string> text = read_text(path);
  if (!text) {
    fail(ErrorCode::invalid_file, "this file of suppressions cannot be read",
         {.location = Location(path),
          .remedy = "Name another, or none, in --suppressions or HEDDLE_CHECK_SUPPRESSIONS."});
  }
  std::istringstream file(*text);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    std::istringstream fields(line.substr(0, line.find('#')));
    std::optional<Rule> rule;
    for (std::string field; fields >> field;)
      (rule ? *rule : rule.emplace()).read_field(field, Location(path, number));
    if (rule) all.rules_.push_back(std::move(*rule));
  }
  return all;
}

bool Suppressions::silences(const Finding& finding) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.kind.value_or(finding.kind) == finding.kind &&
           (rule.matches(finding.site) || (finding.other && rule.matches(*finding.other)));
  });
}

}  // namespace heddle::check
