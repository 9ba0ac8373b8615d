#pragma once

#include <string>

namespace heddle::detail {

struct CacheFolder {
  std::string path;  ///< empty where the environment names none
  bool is_on = false;
};

/// Where results are kept between runs. The folder need not exist yet.
[[nodiscard]] CacheFolder cache_folder();

}  // namespace heddle::detail
