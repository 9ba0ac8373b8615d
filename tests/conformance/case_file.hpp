#pragma once

// Reads the files of cases/. README.md gives their format.

#include <filesystem>
#include <string>
#include <vector>

#include "conformance/case_value.hpp"

namespace heddle::test {

struct CaseRegister {
  std::string name;
  const RegisterKind* kind;
};

struct CaseRow {
  std::string place;  ///< file and line
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// One variant of a case.
struct Case {
  std::string declarations;  ///< outside the kernel
  std::string code;
  int target = 75;
  unsigned threads = 0;  ///< that a row describes; 0 where each row stands for any one thread
  bool is_general = false;
  bool fails = false;
  std::vector<CaseRegister> inputs;
  std::vector<CaseRegister> outputs;
  std::vector<CaseRegister> scratch;
  std::vector<CaseRow> rows;
};

/// The folder that has `cases` and `kernels`.
[[nodiscard]] std::filesystem::path conformance_folder();

/// The names of the files in `cases`, without `.txt`.
[[nodiscard]] std::vector<std::string> chapters();

[[nodiscard]] std::vector<Case> read_cases(const std::string& chapter);

}  // namespace heddle::test
