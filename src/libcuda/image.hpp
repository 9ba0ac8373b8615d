#pragma once

// From what a program hands over to be loaded, to PTX that the device has taken.

#include <string>
#include <string_view>
#include <vector>

#include "heddle/error.hpp"
#include "heddle/kernel.hpp"
#include "heddle/program.hpp"
#include "libcuda/types.hpp"

namespace heddle::libcuda {

/// What messages call PTX that came from memory.
inline constexpr std::string_view unnamed_file = "<ptx>";

struct JitOptions {
  unsigned count = 0;
  JitOption* options = nullptr;
  void** values = nullptr;
};

struct LoadedImage {
  heddle::Module module;
  int target;                          ///< 80 for sm_80
  std::vector<std::string> variables;  ///< that it defines in global and constant memory
};

/// Of a binary image, this has only the first bytes.
[[nodiscard]] Program program_at(const void* image);
[[nodiscard]] Program program_in_file(const char* path);

/// Writes the logs and the time that the options ask for.
[[nodiscard]] LoadedImage load_image(const Program& program, const JitOptions& options);

/// In the form of NVIDIA's log, from which programs take the line.
[[nodiscard]] std::string describe(const Error& error);

}  // namespace heddle::libcuda
