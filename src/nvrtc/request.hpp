#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heddle/cuda_program.hpp"

namespace heddle::nvrtc {

/// A source and its options, checked. What was spelt as one of NVRTC's flags but has a field of
/// its own has been moved there, so that nothing which names a file hides among the rest.
struct Request : CudaOptions {
  std::string source;
  std::vector<std::string> undefines;
  std::vector<std::string> pre_includes;
};

[[nodiscard]] Request make_request(std::string source, CudaOptions options);

/// Removes a UTF-8 byte order mark, which NVRTC refuses, and turns a CR without an LF into an LF,
/// which NVRTC would not take for the end of a comment. Tells whether anything changed.
bool tidy_text(std::string& text);

/// NVRTC would stop reading at a NUL, and report success.
void refuse_binary(std::string_view text, const std::string& file);

}  // namespace heddle::nvrtc
