#include "backend/check/parameter_names.hpp"

#include <algorithm>

#include "backend/check/report.hpp"
#include "base/source_name.hpp"
#include "ptx/text.hpp"

namespace heddle::check {
namespace {

bool is_in_name(char c) { return ptx::is_identifier(std::string{'a', c}); }

/// The last word of each parameter. `text` starts after the opening bracket.
std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names(1);
  int depth = 0;
  bool is_default = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (text.substr(i, 2) == "//" || text.substr(i, 2) == "/*") {
      i = text.find(text[i + 1] == '/' ? "\n" : "*/", i + 2);
      if (i == std::string_view::npos) break;
    } else if (c == ')' && depth == 0) {
      return names;
    } else if (c == ',' && depth == 0) {
      names.emplace_back();
      is_default = false;
    } else if (is_in_name(c) && depth == 0 && !is_default) {
      if (i > 0 && !is_in_name(text[i - 1])) names.back().clear();
      names.back() += c;
    }
    if (c == '(' || c == '[' || c == '<' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '>' || c == '}') --depth;
    if (c == '=' && depth == 0) is_default = true;
  }
  return {};
}

}  // namespace

void name_parameters(ptx::Signature& signature, const host::Code& code, const Sources& sources) {
  std::vector<ptx::Parameter>& parameters = signature.parameters;
  const auto first =
      std::ranges::find_if(code.steps, [](auto& step) { return step.source.line != 0; });
  if (parameters.empty() || parameters[0].name != "param_0" || first == code.steps.end()) return;

  std::string name = source_name(code.name);
  name = name.substr(0, name.find('<'));
  name.erase(0, name.rfind(':') + 1);
  // The first line that has code is the declaration's own, or soon after it.
  constexpr int lines_around = 24;
  Location place = code.location_of(*first);
  const int own_line = place.line;
  std::string text;
  std::size_t own_end = 0;
  for (place.line = std::max(own_line - lines_around, 1); place.line < own_line + lines_around;
       ++place.line) {
    text += text_of_line(place, sources) + '\n';
    if (place.line == own_line) own_end = text.size() - 1;
  }
  for (std::size_t at = text.rfind(name, own_end); at != std::string::npos && at > 0;
       at = text.rfind(name, at - 1)) {
    const std::size_t next = text.find_first_not_of(" \n", at + name.size());
    if (is_in_name(text[at - 1]) || next == std::string::npos || text[next] != '(') continue;
    const std::vector<std::string> names = names_in(std::string_view(text).substr(next + 1));
    for (std::size_t i = 0; names.size() == parameters.size() && i < names.size(); ++i)
      parameters[i].name = names[i];
    return;
  }
}

}  // namespace heddle::check
