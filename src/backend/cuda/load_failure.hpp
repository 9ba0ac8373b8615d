#pragma once

#include <string_view>

#include "backend/cuda/api.hpp"
#include "heddle/device_info.hpp"
#include "heddle/program.hpp"

namespace heddle::cuda {

struct LoadFailure {
  Result result;
  std::string_view log;  ///< of the driver's compiler
  int driver_version;
};

/// Throws the error, with the PTX lines that the log names and what would help.
[[noreturn]] void fail_to_load(const LoadFailure& failure, const Program& program,
                               const DeviceInfo& device);

}  // namespace heddle::cuda
