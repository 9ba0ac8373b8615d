#pragma once

#include <string>

#include "heddle/program.hpp"

namespace heddle::cli {

/// The PTX in a file or a pipe.
[[nodiscard]] Program read_program(const std::string& path);

}  // namespace heddle::cli
