#include "nvrtc/toolkit_integers.hpp"

#include <fcntl.h>

#include <array>

#include "base/descriptor.hpp"
#include "nvrtc/text.hpp"

namespace heddle::nvrtc {
namespace {

namespace fs = std::filesystem;

constexpr std::array declaring_headers = {"cuda/std/cstdint", "cuda/std/__cuda/cstdint_prelude.h",
                                          "cuda_awbarrier_helpers.h", "cuda_pipeline_helpers.h"};

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return take_until(text, ' ');
}

bool is_integer_type(std::string_view name) {
  take(name, "u");
  return name.starts_with("int") && name.ends_with("_t");
}

bool is_integer_macro(std::string_view name) {
  name = take_until(name, '(');
  take(name, "U");
  return (name.starts_with("INT") || name.starts_with("PTRDIFF_") || name.starts_with("SIZE_")) &&
         (name.ends_with("_MIN") || name.ends_with("_MAX") || name.ends_with("_C"));
}

/// Whether the line gives a meaning to a name of `<cstdint>`.
bool declares_integer(std::string_view line) {
  if (take(line, "#")) return take_word(line) == "define" && is_integer_macro(take_word(line));
  if (take(line, "using ")) return is_integer_type(take_word(line));
  if (line.starts_with("typedef ")) {
    line = take_until(line, ';');
    return is_integer_type(line.substr(line.rfind(' ') + 1));
  }
  return line.starts_with("_LIBCUDACXX_ADDITIONAL_INTS(");
}

std::string without_integers(std::string_view text, const fs::path& file) {
  std::string kept = "#include <heddle/std/stdint>\n" + line_directive(file);
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (!declares_integer(line)) kept += line;
    kept += '\n';
  }
  return kept;
}

}  // namespace

std::map<std::string, std::string> headers_with_host_integers(const Request& request,
                                                              const Toolkit& toolkit) {
  // The user may have a libcu++ of their own.
  std::vector<fs::path> folders(request.include_paths.begin(), request.include_paths.end());
  folders.insert(folders.end(), toolkit.include_folders.begin(), toolkit.include_folders.end());
  std::map<std::string, std::string> headers;
  for (const char* name : declaring_headers) {
    for (const fs::path& folder : folders) {
      const fs::path file = folder / name;
      const auto text = Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)).read();
      if (!text) continue;
      headers.emplace(name, without_integers(*text, file));
      break;
    }
  }
  return headers;
}

}  // namespace heddle::nvrtc
