#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "heddle/cuda_program.hpp"

namespace heddle::cli {

/// By its extension.
[[nodiscard]] bool is_cuda_source(const std::string& path);

/// The PTX in a file or a pipe.
[[nodiscard]] Program read_program(const std::string& path);

[[nodiscard]] CudaProgram read_cuda(const std::string& path, const CudaFlags& flags,
                                    std::vector<std::string> names);

/// The compiler's warnings, on standard error.
void print_log(const Program& program);

}  // namespace heddle::cli
