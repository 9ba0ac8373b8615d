#pragma once

#include <string>

#include "backend/cuda/api.hpp"

namespace heddle::cuda {

/// The NVIDIA driver's functions. They stay valid until the process ends.
struct Driver {
  /// Loads and initialises the driver. Throws `UnavailableError`.
  [[nodiscard]] static Driver load();

  std::string path;
  int version = 0;  ///< the newest CUDA that it supports: 12040 for 12.4

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HEDDLE_CUDA_FUNCTION(name, suffix, parameters) Result(*name) parameters = nullptr;
#include "backend/cuda/api.def"
#undef HEDDLE_CUDA_FUNCTION
};

}  // namespace heddle::cuda
