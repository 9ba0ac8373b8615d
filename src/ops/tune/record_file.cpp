// After a line with the format's version, each line is a record: its fields and their checksum,
// with tabs between. So damage costs only the lines that it touches. A writer holds a lock on the
// folder and renames a whole new file into place, so a reader needs no lock.

#include "ops/tune/record_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <sstream>
#include <system_error>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "heddle/detail/cache_folder.hpp"

namespace heddle::ops {
namespace {

constexpr std::string_view title = "heddle tuning, version ";
constexpr int version = 1;
constexpr off_t most_bytes = 16 << 20;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::string path_in(const detail::CacheFolder& folder) {
  return folder.path + "/heddle-tuning.tsv";
}

File open_to_read(const std::string& path, int flags) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
  return File(number < 0 ? nullptr : fdopen(number, "r"));
}

/// Empty unless it is a plain file that only this user can write: the folder may be shared.
std::string read_text(const std::string& path) {
  const File file = open_to_read(path, O_NOFOLLOW);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return {};
  }
  std::string text(std::min(status.st_size, most_bytes), '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  return text;
}

/// 0 for what is not a file of records.
int version_of(std::string_view text) {
  int number = 0;
  if (text.starts_with(title)) {
    std::from_chars(text.data() + title.size(), text.data() + text.size(), number);
  }
  return number;
}

/// Users name operations and variants, with any characters.
std::string escape(std::string_view field) {
  std::string text;
  for (const char c : field) {
    if (c == '\t' || c == '\n' || c == '\\') text += '\\';
    text += c == '\t' ? 't' : c == '\n' ? 'n' : c;
  }
  return text;
}

std::string key_of(const TuningRecord& record) {
  return fmt::format("{}\t{}\t{}\t{}\t", escape(record.device), escape(record.operation),
                     escape(record.type), escape(record.shape_class));
}

std::string line_of(const TuningRecord& record) {
  const std::string fields =
      fmt::format("{}{}\t{}", key_of(record), escape(record.variant), record.milliseconds);
  return fmt::format("{}\t{:016x}", fields, XXH3_64bits(fields.data(), fields.size()));
}

std::optional<TuningRecord> record_of(const std::string& line) {
  std::array<std::string, 6> fields;
  for (std::size_t at = 0, field = 0; at < line.size() && field < fields.size(); ++at) {
    if (line[at] == '\t') {
      ++field;
    } else if (line[at] != '\\') {
      fields[field] += line[at];
    } else {
      const char c = line[++at];
      fields[field] += c == 't' ? '\t' : c == 'n' ? '\n' : c;
    }
  }
  const auto& [device, operation, type, shape_class, variant, time] = fields;
  TuningRecord record{device, operation, type, shape_class, variant};
  std::from_chars(time.data(), time.data() + time.size(), record.milliseconds);
  if (line_of(record) != line) return std::nullopt;
  return record;
}

std::vector<TuningRecord> records_of(const std::string& text) {
  std::vector<TuningRecord> records;
  if (version_of(text) != version) return records;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (std::optional<TuningRecord> record = record_of(line)) records.push_back(std::move(*record));
  }
  return records;
}

/// Null where the folder cannot be opened. A file system without locks may lose a record.
File lock(const detail::CacheFolder& folder) {
  File opened = open_to_read(folder.path, O_DIRECTORY);
  while (opened && flock(fileno(opened.get()), LOCK_EX) != 0 && errno == EINTR) continue;
  return opened;
}

std::string failure(std::string_view verb, const std::string& path) {
  return fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(errno));
}

std::string replace_file(const std::string& path, const std::string& text) {
  std::string partial = path + ".XXXXXX";
  const int number = mkostemp(partial.data(), O_CLOEXEC);
  if (number < 0) return failure("write", path);
  const bool is_whole = write(number, text.data(), text.size()) == std::ssize(text);
  if (close(number) == 0 && is_whole && std::rename(partial.c_str(), path.c_str()) == 0) return {};
  std::string problem = failure("write", path);
  unlink(partial.c_str());
  return problem;
}

}  // namespace

std::vector<TuningRecord> tuning_records() {
  const detail::CacheFolder folder = detail::cache_folder();
  return records_of(folder.is_on ? read_text(path_in(folder)) : "");
}

std::string store_record(const TuningRecord& record) {
  const detail::CacheFolder folder = detail::cache_folder();
  if (!folder.is_on) return "the cache is off, or has no folder";
  std::filesystem::path made;
  for (const auto& part : std::filesystem::path(folder.path)) mkdir((made /= part).c_str(), 0700);
  const std::string path = path_in(folder);
  const File held = lock(folder);
  if (!held) return failure("write", path);

  const std::string old = read_text(path);
  if (version_of(old) > version) {
    return fmt::format("{} is from a newer Heddle; heddle cache clear removes it", path);
  }
  std::string text = fmt::format("{}{}\n", title, version);
  for (const TuningRecord& other : records_of(old)) {
    if (key_of(other) != key_of(record)) text.append(line_of(other)).push_back('\n');
  }
  text.append(line_of(record)).push_back('\n');
  return replace_file(path, text);
}

void remove_records(CallSite site) {
  const detail::CacheFolder folder = detail::cache_folder();
  const File held = lock(folder);
  const std::string path = path_in(folder);
  if (!held || access(path.c_str(), F_OK) != 0 || unlink(path.c_str()) == 0) return;
  throw InputError(ErrorCode::invalid_file, failure("remove", path), {.location = site});
}

}  // namespace heddle::ops
