#include "cli/source_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/source_text.hpp"
#include "cli/input_file.hpp"

namespace heddle::cli {
namespace {

std::string read_source(const std::string& path) {
  InputFile file(path);
  check_source_size(file.remaining().value_or(0), path);
  std::string text = file.read(most_source_bytes);
  check_source_size(text.size() + file.read(1).size(), path);
  return text;
}

}  // namespace

bool is_cuda_source(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return extension == ".cu" || extension == ".cuh";
}

Program read_program(const std::string& path) {
  if (is_cuda_source(path)) {
    const std::filesystem::path output = std::filesystem::path(path).replace_extension(".ptx");
    fail(ErrorCode::unsupported, "this is CUDA C++, not PTX",
         {.location = Location(path),
          .remedy =
              fmt::format("Compile it first: heddle compile {} -o {}", path, output.string())});
  }
  return Program(read_source(path), path);
}

CudaProgram read_cuda(const std::string& path, const CudaFlags& flags,
                      std::vector<std::string> names) {
  if (flags.architecture == "") fail(ErrorCode::invalid_argument, "--arch is empty");
  std::string source = read_source(path);
  return compile_cuda(std::move(source), {.file = path,
                                          .names = std::move(names),
                                          .defines = flags.defines,
                                          .include_paths = flags.include_paths,
                                          .architecture = flags.architecture.value_or(""),
                                          .options = flags.options});
}

void print_log(const Program& program) {
  const std::string& log = program.compiler_output().log;
  if (!log.empty()) fmt::print(stderr, "{}{}", log, log.ends_with('\n') ? "" : "\n");
}

}  // namespace heddle::cli
