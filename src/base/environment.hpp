#pragma once

#include <cstdlib>
#include <string>

namespace heddle {

/// The value of an environment variable; empty where it is not set.
[[nodiscard]] inline std::string environment(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace heddle
