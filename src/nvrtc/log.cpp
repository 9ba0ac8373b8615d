#include "nvrtc/log.hpp"

#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "nvrtc/text.hpp"

namespace heddle::nvrtc {
namespace {

/// Removes the number that follows the last `opener` and ends the text; 0 where there is none.
int take_last_number(std::string_view& text, char opener) {
  const std::size_t at = text.rfind(opener);
  if (at == npos) return 0;
  int number = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + at + 1, end, number).ptr != end) return 0;
  text = text.substr(0, at);
  return number;
}

/// `file(line)`, `file:line` or `file:line:column`.
Location location_in(std::string_view place) {
  if (place.ends_with(')')) {
    place.remove_suffix(1);
    const int line = take_last_number(place, '(');
    return line == 0 ? Location() : Location(std::string(place), line);
  }
  const int last = take_last_number(place, ':');
  if (last == 0) return {};
  const int line = take_last_number(place, ':');
  return line == 0 ? Location(std::string(place), last) : Location(std::string(place), line, last);
}

std::optional<Diagnostic> error_in(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt;  // a line of the source, quoted
  std::size_t first = npos;
  for (const std::string_view kind : {": error", ": catastrophic error", ": fatal error", "; error",
                                      "; fatal", " error   ", " fatal   "}) {
    first = std::min(first, line.find(kind));
  }
  if (first == npos || line.find(": warning") < first) return std::nullopt;
  const std::size_t colon = line.find(": ", first + 1);
  if (colon == npos) return std::nullopt;
  return Diagnostic{location_in(line.substr(0, first)), std::string(line.substr(colon + 2))};
}

}  // namespace

std::vector<Diagnostic> errors_in(std::string_view log) {
  std::vector<Diagnostic> errors;
  while (!log.empty()) {
    if (auto error = error_in(take_until(log, '\n'))) errors.push_back(std::move(*error));
  }
  return errors;
}

bool is_about_host_code(const Diagnostic& error) {
  return contains(error.message, "in JIT mode") || error.message.starts_with("identifier \"CU") ||
         contains(error.message, "kernel launch could not be processed");
}

bool is_about_missing_header(const Diagnostic& error) {
  return contains(error.message, " open source file ");
}

bool is_about_missing_declaration(const Diagnostic& error) {
  return contains(error.message, " is undefined") ||
         contains(error.message, "namespace \"std\" has no member") ||
         contains(error.message, "more than one instance of overloaded function");
}

bool may_be_about_integers(std::string_view log) {
  constexpr std::array signs = {"long", "64_t", "ptr_t", "max_t", "_fast", "ambiguous"};
  return std::ranges::any_of(signs, [&](const char* sign) { return contains(log, sign); });
}

bool is_in_name_expression(const Diagnostic& error) {
  return error.location.file == "__nv_name_map";
}

std::string without_agreed_macros(std::string_view log) {
  std::string kept;
  std::string_view remark;
  while (!log.empty()) {
    const std::size_t end = log.find("\n\n");
    const std::string_view paragraph = log.substr(0, end == npos ? npos : end + 2);
    log.remove_prefix(paragraph.size());
    const std::string_view line = paragraph.substr(0, paragraph.find('\n'));
    if (line.starts_with("Remark: The warnings can be suppressed")) {
      remark = paragraph;
    } else if (!contains(line, ": warning #47-D") || !contains(line, " of heddle/std/") ||
               !contains(line, "/cuda/std/")) {
      kept += paragraph;
    }
  }
  if (contains(kept, ": warning")) kept += remark;
  return kept;
}

void fail_with_log(const std::string& log, const std::string& file, std::string remedy) {
  const std::vector<Diagnostic> errors = errors_in(log);
  Diagnostic first = errors.empty() ? Diagnostic{{}, "the source does not compile"} : errors[0];
  if (is_in_name_expression(first)) {
    first = {{}, "in a name expression: " + first.message};
  }
  if (first.location.file.empty()) first.location = Location(file);
  fail(ErrorCode::invalid_source, std::move(first.message),
       {.location = std::move(first.location), .remedy = std::move(remedy), .log = log});
}

}  // namespace heddle::nvrtc
