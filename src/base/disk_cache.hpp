#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {

/// A hash of Heddle's sources and of the compiler that built them. The build generates it.
[[nodiscard]] const char* build_identity();

/// Names a result by everything that it depends on, Heddle's own build included.
class CacheKey {
 public:
  /// `kind` keeps the results of different compilers apart.
  explicit CacheKey(std::string_view kind);

  CacheKey& add(std::string_view part);
  CacheKey& add(std::int64_t part);

  /// 32 hexadecimal digits.
  [[nodiscard]] std::string digest() const;

 private:
  std::string parts_;
};

struct CacheUsage {
  std::size_t entries = 0;
  std::uint64_t bytes = 0;
  std::string problem;  ///< why nothing can be stored, if that is so
};

/// Compiled code, kept between runs and shared by threads and processes. Whatever is wrong with
/// the folder or with an entry costs time and nothing else: `find` misses, and `store` does
/// nothing.
class DiskCache {
 public:
  DiskCache(std::filesystem::path folder, std::uint64_t limit_bytes)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  /// In `HEDDLE_CACHE_DIR`, else the XDG cache folder, and of `HEDDLE_CACHE_MIB`; 0 turns it off.
  [[nodiscard]] static DiskCache from_environment();

  [[nodiscard]] std::optional<std::string> find(const CacheKey& key) const;
  /// Makes room, where needed, by removing the entries that were used longest ago.
  void store(const CacheKey& key, std::string_view bytes) const;

  [[nodiscard]] CacheUsage usage() const;
  /// Removes the cache's own files, and no others. Returns what it removed.
  CacheUsage clear() const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t limit_bytes() const { return limit_bytes_; }

 private:
  std::filesystem::path folder_;
  std::uint64_t limit_bytes_;
};

}  // namespace heddle
