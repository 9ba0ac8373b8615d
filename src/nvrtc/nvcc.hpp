#pragma once

#include <filesystem>
#include <string>

#include "nvrtc/compiled.hpp"
#include "nvrtc/request.hpp"

namespace heddle::nvrtc {

/// Changes with the program, and with the variables of the environment that it heeds.
[[nodiscard]] std::string identity_of_nvcc(const std::filesystem::path& nvcc);

/// The PTX of a source that holds host code too, by `nvcc -ptx`.
[[nodiscard]] Compiled compile_with_nvcc(const std::filesystem::path& nvcc, const Request& request,
                                         const std::string& architecture);

}  // namespace heddle::nvrtc
