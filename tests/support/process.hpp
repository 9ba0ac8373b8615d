#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace heddle::test {

struct ProcessOptions {
  std::map<std::string, std::string> environment;  ///< set on top of this process's own
  std::filesystem::path folder;                    ///< where to run; empty for the current one
};

struct ProcessResult {
  int status = 0;  ///< the exit status, or 128 plus the signal that ended it
  std::string out;
  std::string err;
};

/// Runs a program, with no shell and empty input, until it ends. `command[0]` is a path, or a
/// name on the PATH. Throws if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command,
                          const ProcessOptions& options = {});

/// The folder of the running test program, which also holds the other programs of its build.
[[nodiscard]] std::filesystem::path program_folder();

}  // namespace heddle::test
