#pragma once

#include <string>
#include <vector>

namespace heddle {

/// Where to look for a library that is loaded at run time.
struct LibrarySearch {
  std::string title;                 ///< for messages: "The NVIDIA driver"
  std::string override_variable;     ///< if set in the environment, the only file that is tried
  std::vector<std::string> names;    ///< file names, the best first
  std::vector<std::string> folders;  ///< beyond the usual system, conda and pip places
  std::string remedy;
  std::string last_folder;  ///< tried after all others
  bool isolate = false;     ///< bind to its own symbols first, beside another copy of the library
};

/// A library that stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Fails with `ErrorCode::library_unavailable`, listing each attempt.
  [[nodiscard]] static SharedLibrary load(const LibrarySearch& search);

  /// The real path of the library's file, found without loading it. It fails as `load` does.
  [[nodiscard]] static std::string locate(const LibrarySearch& search);
  [[nodiscard]] static SharedLibrary open(const std::string& file);

  /// The name or path by which it was loaded.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Null where the library has no such symbol.
  [[nodiscard]] void* find(const char* symbol) const;

 private:
  SharedLibrary(void* handle, std::string path);

  void* handle_;
  std::string path_;
};

}  // namespace heddle
