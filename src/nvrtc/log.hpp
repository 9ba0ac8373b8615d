#pragma once

// Reading the logs of NVRTC, nvcc and the host's preprocessor.

#include <string>
#include <string_view>
#include <vector>

#include "heddle/location.hpp"

namespace heddle::nvrtc {

struct Diagnostic {
  Location location;  ///< empty where the line names none
  std::string message;

  bool operator==(const Diagnostic&) const = default;
};

[[nodiscard]] std::vector<Diagnostic> errors_in(std::string_view log);

/// Whether NVRTC's error is about something that only nvcc compiles.
[[nodiscard]] bool is_about_host_code(const Diagnostic& error);
[[nodiscard]] bool is_about_missing_header(const Diagnostic& error);
/// Whether a standard header could have what NVRTC's error finds wanting.
[[nodiscard]] bool is_about_missing_declaration(const Diagnostic& error);

/// Whether the log's errors could come of `int64_t` being `long` and not `long long`.
[[nodiscard]] bool may_be_about_integers(std::string_view log);
[[nodiscard]] bool is_in_name_expression(const Diagnostic& error);

/// Without the warnings that libcu++ defines `INT_MAX` and its like again, after Heddle's headers.
[[nodiscard]] std::string without_agreed_macros(std::string_view log);

/// Throws `InputError` with the place and text of the log's first error.
[[noreturn]] void fail_with_log(const std::string& log, const std::string& file,
                                std::string remedy = "");

}  // namespace heddle::nvrtc
