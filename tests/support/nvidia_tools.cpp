#include "support/nvidia_tools.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "heddle/error.hpp"
#include "nvrtc/toolkit.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_tool(const char* variable, const char* found_by_cmake) {
  const char* chosen = std::getenv(variable);
  const fs::path path = chosen != nullptr ? chosen : found_by_cmake;
  if (!fs::is_regular_file(path)) return std::nullopt;
  return fs::absolute(path);
}

std::string required(const std::optional<fs::path>& tool, std::string_view name) {
  if (!tool) throw std::runtime_error(fmt::format("{} was not found", name));
  return *tool;
}

std::string cache_key(const std::string& nvcc, std::string_view source,
                      const std::vector<std::string>& flags) {
  static const std::string version = run_process({nvcc, "--version"}).out;
  std::string text = version;
  for (const std::string& flag : flags) text.append(1, '\0').append(flag);
  text.append(2, '\0').append(source);
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::optional<fs::path> find_nvcc() { return find_tool("HEDDLE_NVCC", HEDDLE_FOUND_NVCC); }
std::optional<fs::path> find_ptxas() { return find_tool("HEDDLE_PTXAS", HEDDLE_FOUND_PTXAS); }

bool has_nvrtc() {
  try {
    return !nvrtc::Toolkit::find().library.empty();
  } catch (const UnavailableError&) {
    return false;
  }
}

std::string compile_with_nvcc(std::string_view source, const std::vector<std::string>& flags) {
  const std::string nvcc = required(find_nvcc(), "nvcc");
  const fs::path cache = program_folder().parent_path() / "nvcc-cache";
  const fs::path entry = cache / (cache_key(nvcc, source, flags) + ".ptx");
  if (fs::exists(entry)) return read_file(entry);

  fs::create_directories(cache);
  const TemporaryFolder work(cache);
  write_file(work / "kernel.cu", source);
  std::vector<std::string> command = {nvcc, "-ptx", "kernel.cu", "-o", "kernel.ptx"};
  command.insert(command.end(), flags.begin(), flags.end());
  const ProcessResult result = run_process(command, {.folder = work.path()});
  if (result.status != 0) throw std::runtime_error("nvcc failed:\n" + result.out + result.err);
  // One rename, so that a test running beside this one never reads half an entry.
  fs::rename(work / "kernel.ptx", entry);
  return read_file(entry);
}

Assembly assemble_with_ptxas(std::string_view ptx, std::string_view arch) {
  const TemporaryFolder work;
  write_file(work / "kernel.ptx", ptx);
  const ProcessResult result = run_process({required(find_ptxas(), "ptxas"), "-v", "-arch",
                                            std::string(arch), "kernel.ptx", "-o", "kernel.cubin"},
                                           {.folder = work.path()});
  return {.ok = result.status == 0, .log = result.out + result.err};
}

}  // namespace heddle::test
