#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "nvrtc/compiled.hpp"
#include "nvrtc/request.hpp"
#include "nvrtc/toolkit.hpp"

namespace heddle::nvrtc {

/// For a source that NVRTC refused with `log`. Unless nvcc compiles it, this throws with the log
/// that tells the user more.
[[nodiscard]] Compiled fall_back_on_nvcc(const std::optional<std::filesystem::path>& nvcc,
                                         const Request& request, const Toolkit& toolkit,
                                         const std::string& architecture, const std::string& log);

}  // namespace heddle::nvrtc
