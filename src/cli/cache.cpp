#include <fmt/core.h>

#include "base/disk_cache.hpp"
#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "heddle/ops/tune.hpp"

namespace heddle::cli {
namespace {

std::string describe(const CacheUsage& usage) {
  return fmt::format("{} {}, {:.1f} MiB", usage.entries, usage.entries == 1 ? "entry" : "entries",
                     static_cast<double>(usage.bytes) / (1 << 20));
}

std::string describe(const std::vector<ops::TuningRecord>& records) {
  return fmt::format("{} tuning record{}", records.size(), records.size() == 1 ? "" : "s");
}

}  // namespace

Status cache(const CacheOptions& options) {
  const DiskCache disk = DiskCache::from_environment();
  const std::string folder = disk.folder().empty() ? "no folder" : disk.folder().string();
  const std::vector<ops::TuningRecord> records = ops::tuning_records();
  if (options.clear) {
    const CacheUsage before = disk.usage();
    const CacheUsage removed = disk.clear();
    if (removed.entries < before.entries && !before.problem.empty()) {
      fail(ErrorCode::invalid_file, "cannot empty the cache: " + before.problem);
    }
    ops::forget_tuning(nowhere);
    fmt::print("{}: removed {}{}\n", folder, describe(removed),
               records.empty() ? "" : ", and " + describe(records));
    return Status::done;
  }
  const CacheUsage usage = disk.usage();
  fmt::print("{}: {} of {} MiB\n", folder, describe(usage), disk.limit_bytes() >> 20);
  if (!usage.problem.empty()) fmt::print("nothing is being stored: {}\n", usage.problem);
  if (!records.empty()) fmt::print("{}:\n", describe(records));
  for (const ops::TuningRecord& record : records) {
    fmt::print("  {}, {}, {}: {}, {:.4g} ms, on {}\n", record.operation, record.type,
               record.shape_class.empty() ? "every shape" : record.shape_class, record.variant,
               record.milliseconds, record.device);
  }
  return Status::done;
}

}  // namespace heddle::cli
