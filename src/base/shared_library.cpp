#include "base/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include "base/fail.hpp"

// Defined only in a process that runs under AddressSanitizer. That is a fact about the program,
// not about how this file was compiled.
extern "C" [[gnu::weak]] void __asan_init();  // NOLINT(readability-identifier-naming)

namespace heddle {
namespace {

std::string environment(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value == nullptr ? "" : value;
}

/// Adds the folders below `root` that match `pattern`. `root` is taken literally.
void add_matches(std::vector<std::string>& folders, std::string_view root,
                 std::string_view pattern) {
  if (root.empty()) return;
  std::string escaped;
  for (const char c : root) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  escaped += pattern;
  glob_t matches{};
  if (glob(escaped.c_str(), 0, nullptr, &matches) == 0) {
    for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) {
      if (std::ranges::find(folders, match) == folders.end()) folders.emplace_back(match);
    }
  }
  globfree(&matches);
}

/// Where libraries are installed without the system's loader knowing.
std::vector<std::string> folders_to_search(const LibrarySearch& search) {
  constexpr std::string_view pip = "/lib/python3*/*-packages/nvidia/*/lib";
  std::vector<std::string> folders = search.folders;
  add_matches(folders, environment("CONDA_PREFIX"), "/lib");
  add_matches(folders, environment("VIRTUAL_ENV"), pip);
  add_matches(folders, environment("CONDA_PREFIX"), pip);
  add_matches(folders, environment("CUDA_HOME"), "/lib64");
  add_matches(folders, environment("CUDA_PATH"), "/lib64");
  add_matches(folders, "/usr/local", "/cuda/lib64");
  add_matches(folders, "/usr/local", "/lib");
  add_matches(folders, "/usr/lib", "/llvm*/lib");
  add_matches(folders, environment("HOME"), "/.local" + std::string(pip));
  add_matches(folders, "/usr/local", pip);
  return folders;
}

/// Opens files, and remembers why each could not be opened.
class Attempts {
 public:
  explicit Attempts(bool isolate) {
    // AddressSanitizer ends a process that asks for RTLD_DEEPBIND.
    if (isolate && &__asan_init == nullptr) flags_ |= RTLD_DEEPBIND;
  }

  void* open(const std::string& file) {
    void* handle = dlopen(file.c_str(), flags_);
    if (handle != nullptr) return handle;
    const char* error = dlerror();
    std::string_view reason = error == nullptr ? "unknown reason" : error;
    if (reason.starts_with(file + ": ")) reason.remove_prefix(file.size() + 2);
    log_ += fmt::format("{}  {}: {}", log_.empty() ? "" : "\n", file, reason);
    return nullptr;
  }

  [[nodiscard]] const std::string& log() const { return log_; }

 private:
  int flags_ = RTLD_NOW | RTLD_LOCAL;
  std::string log_;
};

}  // namespace

SharedLibrary::SharedLibrary(void* handle, std::string path)
    : handle_(handle), path_(std::move(path)) {}

SharedLibrary SharedLibrary::load(const LibrarySearch& search) {
  Attempts attempts(search.isolate);

  if (const std::string file = environment(search.override_variable); !file.empty()) {
    if (void* handle = attempts.open(file)) return {handle, file};
    fail(ErrorCode::library_unavailable,
         fmt::format("{} could not be loaded from {}={}", search.title, search.override_variable,
                     file),
         {.remedy =
              fmt::format("Set {} to the library's file, or unset it.", search.override_variable),
          .log = attempts.log()});
  }

  const std::vector<std::string> folders = folders_to_search(search);
  for (const std::string& name : search.names) {
    if (void* handle = attempts.open(name)) return {handle, name};
    for (const std::string& folder : folders) {
      const std::string file = std::filesystem::path(folder) / name;
      std::error_code ignored;
      if (!std::filesystem::exists(file, ignored)) continue;
      if (void* handle = attempts.open(file)) return {handle, file};
    }
  }
  std::string log = attempts.log();
  if (!folders.empty()) log += fmt::format("\n  also looked in {}", fmt::join(folders, ", "));
  fail(ErrorCode::library_unavailable,
       fmt::format("{} was not found (tried {})", search.title, fmt::join(search.names, ", ")),
       {.remedy = search.remedy, .log = log});
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace heddle
