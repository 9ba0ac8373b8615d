#include "cli/source_file.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "cli/input_file.hpp"

namespace heddle::cli {
namespace {

constexpr std::size_t max_source_bytes = std::size_t{128} << 20;

[[noreturn]] void refuse_size(const std::string& path) {
  fail(ErrorCode::limit_exceeded,
       fmt::format("the file is larger than the limit of {} MiB", max_source_bytes >> 20),
       {.location = Location(path)});
}

}  // namespace

Program read_program(const std::string& path) {
  std::filesystem::path name = path;
  if (name.extension() == ".cu" || name.extension() == ".CU") {
    fail(ErrorCode::unsupported, "this is CUDA C++, and Heddle reads PTX",
         {.location = Location(path),
          .remedy = fmt::format("Compile it first: nvcc -ptx {} -o {}", path,
                                name.replace_extension(".ptx").string())});
  }
  InputFile file(path);
  if (file.remaining().value_or(0) > max_source_bytes) refuse_size(path);
  std::string text = file.read(max_source_bytes);
  if (!file.read(1).empty()) refuse_size(path);
  return Program(std::move(text), path);
}

}  // namespace heddle::cli
