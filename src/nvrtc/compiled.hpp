#pragma once

#include <map>
#include <string>

#include "heddle/program.hpp"

namespace heddle::nvrtc {

/// What one run of a compiler gave. After a failure there is only the log.
struct Compiled {
  bool succeeded = false;
  std::string ptx;
  CompilerOutput output;
  /// The stamp of each file that was read, where the compiler tells: nvcc does.
  std::map<std::string, std::string> inputs;
};

}  // namespace heddle::nvrtc
