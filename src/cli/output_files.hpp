#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::cli {

/// Refuses, before any work is spent, outputs that cannot be written or that are one file.
void check_outputs(const std::vector<std::string>& paths);

/// Files that appear whole and together, or not at all: each is written beside its place, and
/// renamed by `commit`. A device or a pipe, which has nothing to lose, is written at once.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  void write(const std::string& path, std::initializer_list<std::string_view> parts);
  void commit();

 private:
  struct Draft {
    std::filesystem::path temporary;
    std::filesystem::path place;
  };

  std::vector<Draft> drafts_;
};

}  // namespace heddle::cli
