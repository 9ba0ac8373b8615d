#include "nvrtc/toolkit.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/environment.hpp"
#include "base/shared_library.hpp"

namespace heddle::nvrtc {
namespace {

namespace fs = std::filesystem;

/// One file of each of NVIDIA's packages of headers, which every release of that package replaces.
constexpr std::array markers = {"cuda_fp16.h", "cuda/std/version", "crt/mma.h", "curand_kernel.h"};

bool holds_headers(const fs::path& folder) {
  return std::ranges::any_of(markers,
                             [&](const char* name) { return !stamp_of(folder / name).empty(); });
}

/// CUDA 13 keeps libcu++ and CUB in a folder of their own.
bool add_headers(std::vector<fs::path>& folders, const fs::path& folder) {
  const std::size_t before = folders.size();
  for (const fs::path& candidate : {folder, folder / "cccl"}) {
    if (holds_headers(candidate)) folders.push_back(candidate);
  }
  return folders.size() > before;
}

std::vector<fs::path> include_folders_of(const fs::path& library) {
  const fs::path root = library.parent_path().parent_path();
  std::vector<fs::path> folders;
  // For CUDA 12, pip gives each package a folder.
  if (root.filename() == "cuda_nvrtc") {
    for (const char* package : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"}) {
      add_headers(folders, root.parent_path() / package / "include");
    }
    if (!folders.empty()) return folders;
  }
  // A toolkit, conda or pip; Debian; and, for a library that came alone, any other toolkit.
  for (const fs::path& prefix : {root, root.parent_path(), fs::path(environment("CUDA_HOME")),
                                 fs::path("/usr/local/cuda")}) {
    if (!prefix.empty() && add_headers(folders, prefix / "include")) break;
  }
  return folders;
}

bool is_program(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

Toolkit Toolkit::find(bool prefer_older) {
  LibrarySearch search = {
      .title = "NVRTC",
      .override_variable = "HEDDLE_NVRTC",
      .names = {"libnvrtc.so.13", "libnvrtc.so.12"},
      .remedy =
          "Install the CUDA toolkit, or NVIDIA's packages for a Python environment (pip install "
          "nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt), or set "
          "HEDDLE_NVRTC."};
#ifdef HEDDLE_DEV_NVRTC
  search.last_folder = HEDDLE_DEV_NVRTC;
#endif
  if (prefer_older) std::ranges::reverse(search.names);
  Toolkit toolkit{.library = SharedLibrary::locate(search)};
  toolkit.include_folders = include_folders_of(toolkit.library);
  return toolkit;
}

std::string Toolkit::identity() const {
  std::string text = fmt::format("{} {}", library.string(), stamp_of(library));
  for (const fs::path& folder : include_folders) {
    text += "\n" + folder.string();
    for (const char* marker : markers) text += " " + stamp_of(folder / marker);
  }
  return text;
}

std::optional<fs::path> Toolkit::find_nvcc() const {
  if (fs::path chosen = environment("HEDDLE_NVCC"); !chosen.empty()) {
    if (!is_program(chosen)) return std::nullopt;
    return fs::absolute(chosen);
  }
  fs::path root = library.parent_path().parent_path();
  if (root.parent_path().filename() == "targets") root = root.parent_path().parent_path();
  std::vector<fs::path> folders = {root / "bin", fs::path(environment("CUDA_HOME")) / "bin"};
  for (const std::string& folder : path_list("PATH")) folders.emplace_back(folder);
  for (const fs::path& folder : folders) {
    if (folder.is_absolute() && is_program(folder / "nvcc")) return folder / "nvcc";
  }
  return std::nullopt;
}

std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return "";
  // Package managers set the time of modification; nobody can set that of the last change.
  return fmt::format("{},{}.{},{}.{}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace heddle::nvrtc
