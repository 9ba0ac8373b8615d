#pragma once

// Heddle's own declarations of NVRTC. A test compares them with nvrtc.h.

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "nvrtc/compiled.hpp"
#include "nvrtc/request.hpp"

struct _nvrtcProgram;  // NOLINT(readability-identifier-naming)

namespace heddle::nvrtc {

using ProgramHandle = _nvrtcProgram*;

/// Those that the code tells apart.
enum class Result : unsigned {
  success = 0,
  out_of_memory = 1,
  invalid_option = 5,
  compilation = 6,
  builtin_operation_failure = 7,
};

/// NVRTC's functions. They stay valid until the process ends.
struct Library {
  /// Throws `UnavailableError`.
  [[nodiscard]] static Library load(const std::filesystem::path& file);

  /// `headers` and `flags` stand in place of the request's own. Where the source is at fault, this
  /// returns the log; it throws for anything else.
  [[nodiscard]] Compiled compile(const Request& request,
                                 const std::map<std::string, std::string>& headers,
                                 const std::vector<std::string>& flags) const;

  /// `NVRTC 12.4`
  [[nodiscard]] std::string name() const;

  int version = 0;                 ///< as the driver counts: 12040 for 12.4
  std::vector<int> architectures;  ///< rising: 75 for sm_75

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HEDDLE_NVRTC_FUNCTION(name, parameters) Result(*name) parameters = nullptr;
#include "nvrtc/api.def"
#undef HEDDLE_NVRTC_FUNCTION
};

}  // namespace heddle::nvrtc
