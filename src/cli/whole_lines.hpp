#pragma once

#include <cstdio>

namespace heddle::cli {

/// Watches standard output while it lives, and at its end finishes a line that was left open, as
/// a kernel's `printf` may do.
class WholeLines {
 public:
  WholeLines();
  WholeLines(const WholeLines&) = delete;
  WholeLines& operator=(const WholeLines&) = delete;
  ~WholeLines();

 private:
  std::FILE* real_ = stdout;
  char last_ = '\n';
};

}  // namespace heddle::cli
