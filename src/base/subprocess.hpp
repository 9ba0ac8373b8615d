#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// A private temporary folder, which the destructor removes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const {
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

/// Runs the program at the path `words[0]`, with no shell and no input, and writes all its output
/// to `log`. False where it is known to have failed.
[[nodiscard]] bool run_subprocess(std::vector<std::string> words, const std::filesystem::path& log);

}  // namespace heddle
