#pragma once

#include <cstdlib>
#include <string>
#include <vector>

namespace heddle {

/// The value of an environment variable; empty where it is not set.
[[nodiscard]] inline std::string environment(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value == nullptr ? "" : value;
}

/// The folders of a variable such as `PATH`, without the empty ones.
[[nodiscard]] inline std::vector<std::string> path_list(const std::string& variable) {
  std::vector<std::string> folders(1);
  for (const char c : environment(variable)) {
    if (c == ':') {
      folders.emplace_back();
    } else {
      folders.back() += c;
    }
  }
  std::erase(folders, "");
  return folders;
}

}  // namespace heddle
