#pragma once

#include <map>
#include <set>
#include <string>

#include "nvrtc/request.hpp"
#include "nvrtc/toolkit.hpp"

namespace heddle::nvrtc {

/// What a source can include. NVRTC does not tell what it read, so this is a superset.
struct Includes {
  std::string digest;  ///< of the places and contents of those files
  bool is_cacheable = true;
  bool has_user_files = false;
  std::set<std::string> user_names;  ///< names, as included, that lead to a file of the user's
  /// In-memory headers that take the place of files which NVRTC cannot read as they are.
  std::map<std::string, std::string> replacements;
};

[[nodiscard]] Includes scan_includes(const Request& request, const Toolkit& toolkit);

}  // namespace heddle::nvrtc
