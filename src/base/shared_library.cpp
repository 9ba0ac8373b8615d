#include "base/shared_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/fail.hpp"

// Defined only in a process that runs under that sanitizer. That is a fact about the program,
// not about how this file was compiled.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();
extern "C" [[gnu::weak]] void __msan_init();
extern "C" [[gnu::weak]] void __tsan_init();
// NOLINTEND(readability-identifier-naming)

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view pip = "/lib/python3*/*-packages/nvidia/*/lib";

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
  add_matches(folders, search.last_folder, "");
  return folders;
}

/// Where the system's loader has a library of this name, and where programs on the PATH keep
/// theirs.
std::vector<std::string> further_folders(const std::string& name) {
  std::vector<std::string> folders;
  // The loader's cache holds full paths as C strings, in each of its formats.
  const std::string cache =
      Descriptor(::open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC)).read().value_or("");
  if (const std::size_t end = cache.find('/' + name + '\0'); end != std::string::npos) {
    const std::size_t start = cache.find('/', cache.rfind('\0', end) + 1);
    folders.push_back(cache.substr(start, end - start));
  }
  for (const fs::path programs : path_list("PATH")) {
    if (!programs.is_absolute()) continue;
    const std::string prefix = (programs / "").parent_path().parent_path();
    for (const std::string_view libraries : {std::string_view("/lib64"), {"/lib"}, pip}) {
      add_matches(folders, prefix, libraries);
    }
  }
  add_matches(folders, "/usr/local", "/cuda-*/lib64");
  add_matches(folders, "/opt", "/cuda/lib64");
  return folders;
}

[[noreturn]] void fail_on_override(const LibrarySearch& search, const std::string& log) {
  fail(ErrorCode::library_unavailable,
       fmt::format("{} could not be loaded from {}={}", search.title, search.override_variable,
                   environment(search.override_variable)),
       {.remedy =
            fmt::format("Set {} to the library's file, or unset it.", search.override_variable),
        .log = log});
}

[[noreturn]] void fail_to_find(const LibrarySearch& search, const std::string& log) {
  fail(ErrorCode::library_unavailable,
       fmt::format("{} was not found (tried {})", search.title, fmt::join(search.names, ", ")),
       {.remedy = search.remedy, .log = log});
}

/// Opens files, and remembers why each could not be opened.
class Attempts {
 public:
  explicit Attempts(bool isolate) {
    // A sanitizer ends a process that asks for RTLD_DEEPBIND.
    const bool is_sanitized =
        &__asan_init != nullptr || &__msan_init != nullptr || &__tsan_init != nullptr;
    if (isolate && !is_sanitized) flags_ |= RTLD_DEEPBIND;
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
    fail_on_override(search, attempts.log());
  }

  const std::vector<std::string> folders = folders_to_search(search);
  for (const std::string& name : search.names) {
    if (void* handle = attempts.open(name)) return {handle, name};
    for (const std::string& folder : folders) {
      const std::string file = fs::path(folder) / name;
      std::error_code ignored;
      if (!fs::exists(file, ignored)) continue;
      if (void* handle = attempts.open(file)) return {handle, file};
    }
  }
  std::string log = attempts.log();
  if (!folders.empty()) log += fmt::format("\n  also looked in {}", fmt::join(folders, ", "));
  fail_to_find(search, log);
}

std::string SharedLibrary::locate(const LibrarySearch& search) {
  std::error_code error;
  if (const std::string file = environment(search.override_variable); !file.empty()) {
    const fs::path real = fs::canonical(file, error);
    if (error) fail_on_override(search, fmt::format("  {}: {}", file, error.message()));
    return real;
  }

  std::vector<std::string> folders = path_list("LD_LIBRARY_PATH");
  std::ranges::move(folders_to_search(search), std::back_inserter(folders));
  for (const std::string& name : search.names) {
    const auto has_it = [&](const fs::path& folder) { return fs::exists(folder / name, error); };
    if (std::ranges::none_of(folders, has_it)) {
      for (std::string& folder : further_folders(name)) {
        if (std::ranges::count(folders, folder) == 0) folders.push_back(std::move(folder));
      }
    }
    if (const auto folder = std::ranges::find_if(folders, has_it); folder != folders.end()) {
      return fs::canonical(fs::path(*folder) / name, error);
    }
  }
  fail_to_find(search, fmt::format("  looked in {}", fmt::join(folders, ", ")));
}

SharedLibrary SharedLibrary::open(const std::string& file) {
  Attempts attempts(false);
  if (void* handle = attempts.open(file)) return {handle, file};
  fail(ErrorCode::library_unavailable, fmt::format("{} could not be loaded", file),
       {.log = attempts.log()});
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace heddle
