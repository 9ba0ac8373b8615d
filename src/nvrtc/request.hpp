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

/// NVRTC would stop reading at a NUL, and report success.
void refuse_binary(std::string_view text, const std::string& file);

}  // namespace heddle::nvrtc
