// The limits that Linux's control groups put on processor time, in both of their versions.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "backend/host/system.hpp"
#include "base/rounding.hpp"

namespace heddle::host {
namespace {

namespace fs = std::filesystem;

bool names_processor(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// This process's group, in the one tree of version 2 or in the processor's tree of version 1.
fs::path own_group(const fs::path& root, bool is_unified) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (is_unified ? controllers.empty() : names_processor(controllers)) return path;
  }
  return {};
}

/// No limit is "max" in version 2, and -1 in version 1.
std::optional<std::uint64_t> quota_of(const fs::path& folder, bool is_unified) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_unified) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return divide_up(static_cast<std::uint64_t>(quota), static_cast<std::uint64_t>(period));
}

/// The table of mounts writes a space or a backslash as three octal digits.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] != '\\') continue;
    const long code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

}  // namespace

std::optional<std::uint64_t> processor_quota(const std::string& root) {
  std::optional<std::uint64_t> least;
  std::ifstream mounts(fs::path(root) / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string word, top_group, place, type, options;
    fields >> word >> word >> word >> top_group >> place;
    while (fields >> word && word != "-") continue;
    fields >> type >> word >> options;
    const bool is_unified = type == "cgroup2";
    if (!is_unified && (type != "cgroup" || !names_processor(options))) continue;

    // A container may have only a part of the tree mounted. Each group on the way down limits ours.
    const fs::path way = own_group(root, is_unified).lexically_relative(unescaped(top_group));
    if (way.empty() || *way.begin() == "..") continue;
    fs::path folder = root / fs::path(unescaped(place)).relative_path();
    for (const fs::path& name : "." / way) {
      folder /= name;
      if (const auto quota = quota_of(folder, is_unified))
        least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

}  // namespace heddle::host
