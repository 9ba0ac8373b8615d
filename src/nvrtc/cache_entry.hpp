#pragma once

#include <optional>

#include "base/disk_cache.hpp"
#include "nvrtc/compiled.hpp"

namespace heddle::nvrtc {

/// A miss too where one of the entry's `inputs` has changed.
[[nodiscard]] std::optional<Compiled> find_compiled(const DiskCache& cache, const CacheKey& key);

void store_compiled(const DiskCache& cache, const CacheKey& key, const Compiled& compiled);

}  // namespace heddle::nvrtc
