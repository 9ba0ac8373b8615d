#include "nvrtc/scan_includes.hpp"

#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/descriptor.hpp"
#include "base/disk_cache.hpp"
#include "base/fail.hpp"
#include "base/source_text.hpp"
#include "nvrtc/directives.hpp"
#include "nvrtc/standard_headers.hpp"

namespace heddle::nvrtc {
namespace {

namespace fs = std::filesystem;

/// One path for all the spellings of a file. A link keeps its own place, where its includes start.
fs::path normal_path(const fs::path& file) {
  std::error_code error;
  const fs::path folder = fs::canonical(file.parent_path() / ".", error);
  return error ? file : folder / file.filename();
}

class Scan {
 public:
  Scan(const Request& request, const Toolkit& toolkit) : request_(request), toolkit_(toolkit) {}

  Includes run() && {
    add_text(request_.source, request_.file);
    for (const std::string& define : request_.defines) add_text(define, request_.file);
    for (const auto& [name, text] : request_.headers) add_text(text, name);
    for (const std::string& name : request_.pre_includes) pending_.push_back({{name, true}, ""});
    follow_pending();
    if (reaches_toolkit_) {
      // The toolkit's headers are not read, but what they include is sought in the user's folders.
      for (const std::string& folder : request_.include_paths) add_overlap(folder, "");
      for (const auto& [name, text] : standard_headers()) pending_.push_back({{name}, ""});
      follow_pending();
    }
    replace_tidied_files();
    found_.digest = state_.digest();
    return std::move(found_);
  }

 private:
  struct Inclusion {
    IncludedName included;
    fs::path folder;  ///< of the file that asks
  };

  void add_text(const std::string& text, const fs::path& file) {
    Directives directives = find_directives(text);
    if (directives.is_unpredictable) found_.is_cacheable = false;
    for (IncludedName& included : directives.names) {
      pending_.push_back({std::move(included), file.parent_path()});
    }
  }

  void follow_pending() {
    while (!pending_.empty()) {
      for (const Inclusion& inclusion : std::exchange(pending_, {})) follow(inclusion);
    }
  }

  /// Takes in every file that the name could mean, not only the first: `#include_next` goes on.
  void follow(const Inclusion& inclusion) {
    const std::string& name = inclusion.included.name;
    state_.add(name);
    std::vector<fs::path> folders(request_.include_paths.begin(), request_.include_paths.end());
    if (inclusion.included.is_quoted || name.starts_with('/')) {
      folders.insert(folders.begin(), inclusion.folder);
    }
    if (request_.headers.contains(name)) return;

    fs::path first;
    for (const fs::path& folder : folders) {
      const fs::path file = add_file(folder / name);
      if (!first.empty() || file.empty()) continue;
      first = file;
      refuse_binary(texts_[file], folder / name);
      found_.user_names.insert(name);
    }
    meanings_[name].insert(first);
    for (const fs::path& folder : toolkit_.include_folders) {
      const std::string stamp = stamp_of(folder / name);
      reaches_toolkit_ = reaches_toolkit_ || !stamp.empty();
      state_.add(stamp);
    }
  }

  /// Its normal path; empty where there is no file to read.
  fs::path add_file(const fs::path& place) {
    std::error_code ignored;
    const fs::file_status status = fs::status(place, ignored);
    if (!fs::exists(status) || fs::is_directory(status)) return {};
    fs::path file = normal_path(place);
    state_.add(file.native());
    found_.has_user_files = true;
    if (texts_.contains(file)) return file;

    // NVRTC would refuse it too, but nvcc would then read a device or a pipe without end.
    if (file == "/dev/null") return {};
    if (!fs::is_regular_file(status))
      fail(ErrorCode::invalid_source, "a header must be an ordinary file",
           {.location = Location(file)});
    check_source_size(fs::file_size(file), file.native());
    std::optional<std::string> text = Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC)).read();
    if (!text) {
      found_.is_cacheable = false;
      return {};
    }
    state_.add(*text);
    if (tidy_text(*text, file.native())) tidied_.insert(file);
    add_text(*text, file);
    texts_[file] = std::move(*text);
    return file;
  }

  /// Adds the files below `root` that have the name of one of the toolkit's.
  void add_overlap(const fs::path& root, const fs::path& below) {
    std::error_code error;
    std::vector<fs::path> names;
    for (fs::directory_iterator item(root / below, error), end; !error && item != end;
         item.increment(error)) {
      fs::path name = below / item->path().filename();
      const auto has_it = [&](const fs::path& folder) {
        std::error_code ignored;
        return fs::exists(folder / name, ignored);
      };
      if (std::ranges::any_of(toolkit_.include_folders, has_it)) names.push_back(std::move(name));
    }
    std::ranges::sort(names);
    for (const fs::path& name : names) {
      if (add_file(root / name).empty()) add_overlap(root, name);
    }
  }

  /// An in-memory header answers to its name wherever that is used, so the name must have one
  /// meaning. It forwards to the full path, which keeps `#pragma once` and relative names right.
  void replace_tidied_files() {
    for (const auto& [name, files] : meanings_) {
      for (const fs::path& file : files) {
        if (!tidied_.contains(file)) continue;
        if (files.size() > 1) {
          fail(ErrorCode::invalid_source,
               "a header with a byte order mark or CR line ends cannot share its name, '" + name +
                   "', with another",
               {.location = Location(file), .remedy = "Save it as plain UTF-8 with LF or CRLF."});
        }
        found_.replacements[name] = "#include \"" + file.string() + "\"\n";
        found_.replacements[file] = texts_[file];
      }
    }
  }

  const Request& request_;
  const Toolkit& toolkit_;
  Includes found_;
  CacheKey state_{"includes"};
  std::vector<Inclusion> pending_;
  std::map<fs::path, std::string> texts_;
  std::set<fs::path> tidied_;
  std::map<std::string, std::set<fs::path>> meanings_;
  bool reaches_toolkit_ = false;
};

}  // namespace

Includes scan_includes(const Request& request, const Toolkit& toolkit) {
  return Scan(request, toolkit).run();
}

}  // namespace heddle::nvrtc
