#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace heddle::nvrtc {

/// An installation of NVRTC, as far as it can be known without loading the library.
struct Toolkit {
  /// Looks for NVRTC 13 and then 12, or the other way round. Throws `UnavailableError`.
  [[nodiscard]] static Toolkit find(bool prefer_older = false);

  /// Changes when the library or its headers are replaced.
  [[nodiscard]] std::string identity() const;

  /// `HEDDLE_NVCC`, else this toolkit's nvcc, else the one in `CUDA_HOME` or on the PATH.
  [[nodiscard]] std::optional<std::filesystem::path> find_nvcc() const;

  std::filesystem::path library;
  std::vector<std::filesystem::path> include_folders;
};

/// A file's size and times, which stand for its contents. Empty where there is no such file.
[[nodiscard]] std::string stamp_of(const std::filesystem::path& file);

}  // namespace heddle::nvrtc
