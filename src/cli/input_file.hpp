#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

namespace heddle::cli {

/// A file or a pipe that is read from its start. Failures are `InputError`s that name it.
class InputFile {
 public:
  explicit InputFile(std::string path);

  /// The bytes not yet read; unknown for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> remaining() const { return remaining_; }

  /// Up to `limit` bytes. It allocates for what arrives, however large `limit` is.
  [[nodiscard]] std::string read(std::size_t limit);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::optional<std::uint64_t> remaining_;
};

}  // namespace heddle::cli
