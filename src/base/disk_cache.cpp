#include "base/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <memory>
#include <random>
#include <system_error>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/fail.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

// An entry is this line, its key's digest, its contents' digest, and its contents.
constexpr std::string_view format_line = "heddle cache 1\n";
constexpr std::size_t digest_length = 32;
constexpr std::size_t header_length = format_line.size() + 2 * digest_length;
constexpr std::string_view entry_suffix = ".entry";
constexpr std::string_view partial_suffix = ".partial";

// The user's folder may be shared, as /tmp is. Entries lie in a folder of ours inside it.
constexpr const char* entries_folder = "compiled";

// This file grows by a byte for each block stored. Only when those come to an eighth of the limit
// is the folder read, and trimmed to leave that much room again.
constexpr const char* tally_file = "tally";
constexpr std::uint64_t block_bytes = 4096;

constexpr std::uint32_t default_limit_mib = 1024;

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string header_of(std::string_view key_digest, std::string_view contents) {
  return fmt::format("{}{}{}", format_line, key_digest, digest_of(contents));
}

std::uint64_t blocks_of(std::uint64_t bytes) { return (bytes + block_bytes - 1) / block_bytes; }

/// Entries hold machine code, so whoever can write one can run code as this user.
bool is_private(const Descriptor& file) {
  struct stat status{};
  return file && fstat(file.number(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

Descriptor open_in(const Descriptor& folder, const std::string& name, int flags) {
  return Descriptor(
      openat(folder.number(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
}

/// Everything else goes through this descriptor, so the folder cannot be swapped after the check.
Descriptor open_entries(const fs::path& folder) {
  if (folder.empty()) return Descriptor();
  Descriptor entries(
      open((folder / entries_folder).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW));
  return is_private(entries) ? std::move(entries) : Descriptor();
}

Descriptor make_entries(const fs::path& folder) {
  if (Descriptor entries = open_entries(folder); entries || folder.empty()) return entries;
  fs::path made;
  for (const fs::path& part : folder / entries_folder) mkdir((made /= part).c_str(), 0700);
  return open_entries(folder);
}

struct File {
  std::string name;
  std::uint64_t bytes;
  std::pair<std::int64_t, std::int64_t> used;
};

bool is_ours(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == digest_length &&
         (name.substr(digest_length) == entry_suffix || name.ends_with(partial_suffix));
}

std::vector<File> list_files(const Descriptor& entries) {
  std::vector<File> files;
  const int copy = openat(entries.number(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (copy < 0) return files;
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(fdopendir(copy), close_listing);
  if (!listing) return files;
  while (const dirent* item = readdir(listing.get())) {
    struct stat status{};
    if (!is_ours(item->d_name)) continue;
    if (fstatat(copy, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    files.push_back({item->d_name,
                     static_cast<std::uint64_t>(status.st_size),
                     {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  return files;
}

void trim(const Descriptor& entries, std::uint64_t blocks) {
  std::vector<File> files = list_files(entries);
  std::ranges::sort(files, std::greater(), &File::used);
  std::uint64_t total = 0;
  for (const File& file : files) {
    total += blocks_of(file.bytes);
    if (total > blocks) unlinkat(entries.number(), file.name.c_str(), 0);
  }
}

/// False where the size could not be recorded, or can never fit.
bool make_room(const Descriptor& entries, std::uint64_t blocks, std::uint64_t limit_blocks) {
  if (blocks > limit_blocks) return false;
  const std::uint64_t slack = limit_blocks / 8;
  const Descriptor tally = open_in(entries, tally_file, O_WRONLY | O_CREAT | O_APPEND);
  if (!tally || !tally.write(std::string(blocks, '.'))) return false;
  if (static_cast<std::uint64_t>(lseek(tally.number(), 0, SEEK_CUR)) <= slack) return true;
  if (ftruncate(tally.number(), 0) != 0) return false;
  trim(entries, limit_blocks - std::min(limit_blocks, slack + blocks));
  return true;
}

/// Writing past `ulimit -f` raises a signal that ends the process.
bool may_write(std::uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

std::string problem_with(const fs::path& folder) {
  if (folder.empty()) return "neither HEDDLE_CACHE_DIR, XDG_CACHE_HOME nor HOME is set";
  std::error_code error;
  fs::path nearest = fs::absolute(folder / entries_folder, error);
  if (fs::exists(fs::symlink_status(nearest, error)) && !open_entries(folder)) {
    return fmt::format("{} is not a folder that only this user can write", nearest.string());
  }
  while (nearest.has_relative_path() && !fs::exists(nearest, error)) {
    nearest = nearest.parent_path();
  }
  if (access((nearest / ".").c_str(), W_OK) == 0) return "";
  const std::string reason = std::generic_category().message(errno);
  return fmt::format("{} cannot be written: {}", nearest.string(), reason);
}

fs::path folder_from_environment() {
  if (fs::path chosen = environment("HEDDLE_CACHE_DIR"); !chosen.empty()) return chosen;
  // The XDG specification has a relative path ignored.
  if (const fs::path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "heddle";
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache/heddle";
}

std::uint64_t limit_from_environment() {
  std::uint32_t mib = default_limit_mib;
  if (const std::string text = environment("HEDDLE_CACHE_MIB"); !text.empty()) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, mib);
    if (error != std::errc() || stop != end) {
      fail(ErrorCode::invalid_argument, fmt::format("HEDDLE_CACHE_MIB is '{}'", text),
           {.remedy = "Give a whole number of MiB, or 0 for no cache."});
    }
  }
  return std::uint64_t{mib} << 20;
}

}  // namespace

CacheKey::CacheKey(std::string_view kind) { add(build_identity()).add(kind); }

CacheKey& CacheKey::add(std::string_view part) {
  parts_.append(std::to_string(part.size())).append(":").append(part);
  return *this;
}

CacheKey& CacheKey::add(std::int64_t part) { return add(std::to_string(part)); }

std::string CacheKey::digest() const { return digest_of(parts_); }

DiskCache DiskCache::from_environment() {
  const std::uint64_t limit = limit_from_environment();
  return {folder_from_environment(), limit};
}

std::optional<std::string> DiskCache::find(const CacheKey& key) const {
  if (limit_bytes_ == 0) return std::nullopt;
  const std::string digest = key.digest();
  const Descriptor file =
      open_in(open_entries(folder_), digest + std::string(entry_suffix), O_RDONLY);
  if (!file || !is_private(file)) return std::nullopt;
  std::optional<std::string> bytes = file.read();
  if (!bytes || bytes->size() < header_length) return std::nullopt;
  if (!bytes->starts_with(header_of(digest, std::string_view(*bytes).substr(header_length)))) {
    return std::nullopt;
  }
  futimens(file.number(), nullptr);
  bytes->erase(0, header_length);
  return bytes;
}

void DiskCache::store(const CacheKey& key, std::string_view bytes) const {
  const std::uint64_t size = header_length + bytes.size();
  const std::uint64_t limit_blocks = limit_bytes_ / block_bytes;
  if (limit_blocks == 0 || !may_write(std::max(size, limit_blocks))) return;
  const Descriptor entries = make_entries(folder_);
  if (!entries || !make_room(entries, blocks_of(size), limit_blocks)) return;

  const std::string digest = key.digest();
  const std::string name = digest + std::string(entry_suffix);
  const std::string partial =
      fmt::format("{}.{:x}{}", digest, std::random_device()(), partial_suffix);
  const Descriptor file = open_in(entries, partial, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return;
  // No fsync: what a crash leaves fails its checksum.
  if (!file.write(header_of(digest, bytes)) || !file.write(bytes) ||
      renameat(entries.number(), partial.c_str(), entries.number(), name.c_str()) != 0) {
    unlinkat(entries.number(), partial.c_str(), 0);
  }
}

CacheUsage DiskCache::usage() const {
  CacheUsage usage;
  usage.problem = limit_bytes_ == 0 ? "HEDDLE_CACHE_MIB is 0" : problem_with(folder_);
  for (const File& file : list_files(open_entries(folder_))) {
    usage.entries += file.name.ends_with(entry_suffix) ? 1 : 0;
    usage.bytes += file.bytes;
  }
  return usage;
}

CacheUsage DiskCache::clear() const {
  CacheUsage removed;
  const Descriptor entries = open_entries(folder_);
  for (const File& file : list_files(entries)) {
    if (unlinkat(entries.number(), file.name.c_str(), 0) != 0) continue;
    removed.entries += file.name.ends_with(entry_suffix) ? 1 : 0;
    removed.bytes += file.bytes;
  }
  unlinkat(entries.number(), tally_file, 0);
  return removed;
}

}  // namespace heddle
