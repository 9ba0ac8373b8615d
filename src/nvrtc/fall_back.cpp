#include "nvrtc/fall_back.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/fail.hpp"
#include "nvrtc/log.hpp"
#include "nvrtc/nvcc.hpp"
#include "nvrtc/text.hpp"

namespace heddle::nvrtc {
namespace {

namespace fs = std::filesystem;

/// Whether the errors show that only nvcc can compile the source.
bool needs_nvcc(const std::vector<Diagnostic>& errors, const Toolkit& toolkit) {
  // Some of the toolkit's headers, such as <cub/cub.cuh>, are host code in part.
  const auto holds_first_error = [&](const fs::path& folder) {
    return !errors.empty() && errors[0].location.file.starts_with(folder.native());
  };
  return std::ranges::any_of(errors, is_about_host_code) ||
         std::ranges::any_of(errors, is_about_missing_header) ||
         std::ranges::any_of(toolkit.include_folders, holds_first_error);
}

/// An error with no line is the assembler's, which `nvcc -ptx` would only hide.
bool nvcc_may_accept(const Diagnostic& error) {
  return error.location.line > 0 &&
         (!is_in_name_expression(error) || is_about_missing_declaration(error));
}

/// Whether nvcc passed NVRTC's first error, and stopped at one of its later ones.
bool got_further(const std::vector<Diagnostic>& errors, const Diagnostic& of_nvcc) {
  const auto is_same = [&](const Diagnostic& error) {
    return error.location.line == of_nvcc.location.line && error.message == of_nvcc.message;
  };
  return !is_same(errors[0]) && std::ranges::any_of(errors, is_same);
}

Compiled try_nvcc(const fs::path& nvcc, const Request& request, const std::string& target) {
  try {
    return compile_with_nvcc(nvcc, request, target);
  } catch (const Error&) {
    return {};  // why nvcc could not be asked would only hide the mistake in the source
  }
}

[[noreturn]] void fail_without_nvcc(const std::vector<Diagnostic>& errors, const std::string& log,
                                    const std::string& file) {
  const std::string remedy =
      "needs nvcc, which was not found: install it, set HEDDLE_NVCC, or put the host code between "
      "#ifndef __CUDACC_RTC__ and #endif.";
  const auto host_code = std::ranges::find_if(errors, is_about_host_code);
  if (host_code != errors.end()) {
    fail(ErrorCode::invalid_source, "this is host code, which NVRTC cannot compile",
         {.location = host_code->location, .remedy = "It " + remedy, .log = log});
  }
  const bool lacks_header = std::ranges::any_of(errors, is_about_missing_header);
  fail_with_log(log, file,
                fmt::format("{}A header with host code {}",
                            lacks_header ? "Give its folder as an include path. " : "", remedy));
}

std::string hint_without_nvcc(const Diagnostic& error) {
  if (!contains(error.message, "namespace \"std\" has no member") &&
      !contains(error.message, "\"alloca\"")) {
    return "";
  }
  return "Part of the standard library needs nvcc, which was not found: install it, or set "
         "HEDDLE_NVCC.";
}

}  // namespace

Compiled fall_back_on_nvcc(const std::optional<fs::path>& nvcc, const Request& request,
                           const Toolkit& toolkit, const std::string& architecture,
                           const std::string& log) {
  const std::vector<Diagnostic> errors = errors_in(log);
  const bool is_needed = needs_nvcc(errors, toolkit);
  if (!is_needed && (errors.empty() || !nvcc_may_accept(errors[0]))) {
    fail_with_log(log, request.file);
  }
  if (!nvcc) {
    if (is_needed) fail_without_nvcc(errors, log, request.file);
    fail_with_log(log, request.file, hint_without_nvcc(errors[0]));
  }

  const std::string target = "compute" + architecture.substr(architecture.find('_'));
  Compiled compiled =
      is_needed ? compile_with_nvcc(*nvcc, request, target) : try_nvcc(*nvcc, request, target);
  if (compiled.succeeded) return compiled;
  const std::vector<Diagnostic> its_errors = errors_in(compiled.output.log);
  if (!its_errors.empty() && its_errors[0].location.line > 0 &&
      (is_needed || got_further(errors, its_errors[0]))) {
    fail_with_log(compiled.output.log, request.file);
  }
  if (!is_needed) fail_with_log(log, request.file);
  fail(ErrorCode::invalid_source,
       fmt::format("NVRTC cannot compile this source, and {} failed too", nvcc->string()),
       {.location = Location(request.file), .log = compiled.output.log + log});
}

}  // namespace heddle::nvrtc
