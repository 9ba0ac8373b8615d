#include "cli/output_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <optional>
#include <random>
#include <set>
#include <system_error>

#include "base/fail.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  fail(ErrorCode::invalid_file, "cannot write the file: " + std::generic_category().message(error),
       {.location = Location(path)});
}

/// Such a name leads to a file that the shell has opened, perhaps to append to it.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(folder)) continue;
    int number = 0;
    const char* end = path.data() + path.size();
    const auto [stop, error] = std::from_chars(path.data() + folder.size(), end, number);
    if (error == std::errc() && stop == end) return number;
  }
  return std::nullopt;
}

bool is_stream(const std::string& path) {
  std::error_code missing;
  return descriptor_named(path) || fs::is_other(path, missing);
}

std::FILE* open_stream(const std::string& path) {
  const std::optional<int> descriptor = descriptor_named(path);
  if (!descriptor) return std::fopen(path.c_str(), "wb");
  std::fflush(stdout);
  const int copy = dup(*descriptor);
  return copy < 0 ? nullptr : fdopen(copy, "wb");
}

/// Where `path` leads, so that a symbolic link is written through and not replaced.
fs::path place_of(const std::string& path) {
  if (path.empty()) fail(ErrorCode::invalid_argument, "the name of an output file is empty");
  std::error_code error;
  fs::path place = fs::weakly_canonical(fs::absolute(path), error);
  std::error_code missing;
  // Only a link to a file that does not exist yet is left by the step above.
  constexpr int most_links = 40;
  for (int links = 0; !error && fs::is_symlink(place, missing); ++links) {
    if (links == most_links) fail_to_write(path, ELOOP);
    place = fs::weakly_canonical(place.parent_path() / fs::read_symlink(place), error);
  }
  if (error) fail_to_write(path, error.value());
  return place;
}

void write_and_close(std::FILE* file, std::initializer_list<std::string_view> parts,
                     const std::string& path) {
  int error = 0;
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file) != part.size()) error = errno;
  }
  if (std::fclose(file) != 0) error = errno;
  if (error != 0) fail_to_write(path, error);
}

}  // namespace

void check_outputs(const std::vector<std::string>& paths) {
  std::set<fs::path> places;
  for (const std::string& path : paths) {
    if (is_stream(path)) continue;
    const fs::path place = place_of(path);
    std::error_code missing;
    if (fs::is_directory(place, missing)) fail_to_write(path, EISDIR);
    if (access((place.parent_path() / ".").c_str(), W_OK) != 0) fail_to_write(path, errno);
    if (access(place.c_str(), W_OK) != 0 && errno != ENOENT) fail_to_write(path, errno);
    if (!places.insert(place).second) {
      fail(ErrorCode::invalid_argument, "two results would be saved in this one file",
           {.location = Location(path), .remedy = "Give each its own name."});
    }
  }
}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const Draft& draft : drafts_) fs::remove(draft.temporary, ignored);
}

void OutputFiles::write(const std::string& path, std::initializer_list<std::string_view> parts) {
  if (is_stream(path)) {
    std::FILE* stream = open_stream(path);
    if (stream == nullptr) fail_to_write(path, errno);
    write_and_close(stream, parts, path);
    return;
  }
  const fs::path place = place_of(path);
  std::random_device random;
  const fs::path temporary =
      place.parent_path() / fmt::format(".heddle-{:08x}{:08x}", random(), random());
  std::FILE* file = std::fopen(temporary.c_str(), "wbx");
  if (file == nullptr) fail_to_write(path, errno);
  drafts_.push_back({temporary, place});
  std::error_code no_old_file;
  const fs::perms old_permissions = fs::status(place, no_old_file).permissions();
  if (!no_old_file) fs::permissions(temporary, old_permissions, no_old_file);
  write_and_close(file, parts, path);
}

void OutputFiles::commit() {
  for (const Draft& draft : drafts_) {
    std::error_code error;
    fs::rename(draft.temporary, draft.place, error);
    if (error) fail_to_write(draft.place, error.value());
  }
  drafts_.clear();
}

}  // namespace heddle::cli
