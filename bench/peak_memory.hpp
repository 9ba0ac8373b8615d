#pragma once

#include <cstddef>
#include <fstream>
#include <stdexcept>
#include <string>

namespace heddle::bench {

/// Of this process. `getrusage` would give the parent's peak where that is higher.
inline std::size_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  std::size_t kibibytes = 0;
  if (!(status >> kibibytes)) throw std::runtime_error("cannot read the peak of resident memory");
  return kibibytes * 1024;
}

}  // namespace heddle::bench
