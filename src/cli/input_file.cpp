#include "cli/input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"

namespace heddle::cli {
namespace {

[[noreturn]] void fail_to_read(const std::string& path, int error) {
  fail(error == ENOENT ? ErrorCode::not_found : ErrorCode::invalid_file,
       std::string("cannot read the file: ") + std::strerror(error), {.location = Location(path)});
}

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) fail_to_read(path_, errno);
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path_, no_size);
  if (!no_size) remaining_ = size;
}

std::string InputFile::read(std::size_t limit) {
  constexpr std::size_t pipe_chunk = 1 << 20;
  if (remaining_) limit = std::min<std::uint64_t>(limit, *remaining_);
  std::string bytes;
  while (bytes.size() < limit && std::feof(file_.get()) == 0) {
    const std::size_t start = bytes.size();
    const std::size_t wanted = remaining_ ? limit - start : std::min(limit - start, pipe_chunk);
    bytes.resize(start + wanted);
    const std::size_t arrived = std::fread(bytes.data() + start, 1, wanted, file_.get());
    if (std::ferror(file_.get()) != 0) fail_to_read(path_, errno);
    bytes.resize(start + arrived);
  }
  if (remaining_) *remaining_ -= bytes.size();
  return bytes;
}

}  // namespace heddle::cli
