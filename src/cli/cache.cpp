#include <fmt/core.h>

#include "base/disk_cache.hpp"
#include "base/fail.hpp"
#include "cli/commands.hpp"

namespace heddle::cli {
namespace {

std::string describe(const CacheUsage& usage) {
  return fmt::format("{} {}, {:.1f} MiB", usage.entries, usage.entries == 1 ? "entry" : "entries",
                     static_cast<double>(usage.bytes) / (1 << 20));
}

}  // namespace

Status cache(const CacheOptions& options) {
  const DiskCache disk = DiskCache::from_environment();
  const std::string folder = disk.folder().empty() ? "no folder" : disk.folder().string();
  if (options.clear) {
    const CacheUsage before = disk.usage();
    const CacheUsage removed = disk.clear();
    if (removed.entries < before.entries && !before.problem.empty()) {
      fail(ErrorCode::invalid_file, "cannot empty the cache: " + before.problem);
    }
    fmt::print("{}: removed {}\n", folder, describe(removed));
    return Status::done;
  }
  const CacheUsage usage = disk.usage();
  fmt::print("{}: {} of {} MiB\n", folder, describe(usage), disk.limit_bytes() >> 20);
  if (!usage.problem.empty()) fmt::print("nothing is being stored: {}\n", usage.problem);
  return Status::done;
}

}  // namespace heddle::cli
