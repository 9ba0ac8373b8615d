#include "nvrtc/request.hpp"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "base/source_text.hpp"
#include "nvrtc/text.hpp"

namespace heddle::nvrtc {
namespace {

void check_word(const std::string& word, std::string_view what) {
  const bool is_one_line = word.find_first_of(std::string_view("\0\r\n", 3)) == npos;
  if (!word.empty() && is_one_line) return;
  fail(ErrorCode::invalid_argument,
       fmt::format("{} {}", what, word.empty() ? "is empty" : "holds a line break or a NUL"));
}

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// A flag that takes a value, and where its values go.
struct Flag {
  std::string_view short_name, long_name;
  std::vector<std::string>* values;

  /// Empty where the value is the next word.
  [[nodiscard]] std::optional<std::string_view> value_in(std::string_view word) const {
    const bool is_long = take(word, long_name);
    if (!is_long && !take(word, short_name)) return std::nullopt;
    const bool is_apart = word.empty() || take(word, "=") || take(word, " ");
    if (!is_apart && (is_long || short_name.size() > 2)) return std::nullopt;
    return without_indent(word);
  }
};

void sort_flags(Request& request) {
  std::vector<std::string> architectures;
  const std::array<Flag, 5> flags = {{{"-I", "--include-path", &request.include_paths},
                                      {"-D", "--define-macro", &request.defines},
                                      {"-U", "--undefine-macro", &request.undefines},
                                      {"-include", "--pre-include", &request.pre_includes},
                                      {"-arch", "--gpu-architecture", &architectures}}};
  const std::vector<std::string> words = std::exchange(request.options, {});
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = without_indent(words[at]);
    std::vector<std::string>* values = &request.options;
    std::string_view value = word;
    for (const Flag& flag : flags) {
      if (const std::optional<std::string_view> given = flag.value_in(word)) {
        values = flag.values;
        value = *given;
      }
    }
    if (value.empty() && !word.empty()) {
      ++at;
      if (at == words.size()) {
        fail(ErrorCode::invalid_argument, fmt::format("the option {} needs a value", word));
      }
      value = words[at];
    }
    values->emplace_back(value);
  }
  for (const std::string& architecture : architectures) {
    if (!request.architecture.empty() && request.architecture != architecture) {
      fail(ErrorCode::invalid_argument, fmt::format("the options name two architectures: {} and {}",
                                                    request.architecture, architecture));
    }
    request.architecture = architecture;
  }
}

}  // namespace

Request make_request(std::string source, CudaOptions options) {
  Request request{std::move(options), std::move(source)};
  sort_flags(request);
  check_word(request.file, "the file's name");
  for (const std::string& word : request.names) check_word(word, "a name expression");
  for (const std::string& word : request.defines) check_word(word, "a macro's definition");
  for (const std::string& word : request.undefines) check_word(word, "a macro's name");
  for (const std::string& word : request.include_paths) check_word(word, "an include path");
  for (const std::string& word : request.pre_includes) check_word(word, "a header's name");
  for (const std::string& word : request.options) check_word(word, "an option");

  tidy_text(request.source, request.file);
  refuse_binary(request.source, request.file);
  for (auto& [name, text] : request.headers) {
    check_word(name, "a header's name");
    tidy_text(text, name);
    refuse_binary(text, name);
  }
  return request;
}

void refuse_binary(std::string_view text, const std::string& file) {
  const std::size_t at = text.find('\0');
  if (at == npos) return;
  const auto line = static_cast<int>(std::ranges::count(text.substr(0, at), '\n')) + 1;
  fail(ErrorCode::invalid_source, "the text holds a NUL byte",
       {.location = Location(file, line), .remedy = "Save it as plain UTF-8."});
}

}  // namespace heddle::nvrtc
