#include "heddle/detail/cache_folder.hpp"

#include "base/disk_cache.hpp"

namespace heddle::detail {

CacheFolder cache_folder() {
  const DiskCache cache = DiskCache::from_environment();
  return {cache.folder().string(), !cache.folder().empty() && cache.limit_bytes() > 0};
}

}  // namespace heddle::detail
