#include "cli/whole_lines.hpp"

namespace heddle::cli {

// A GPU's driver writes to `stdout` itself, so the stream is what has to be replaced.
WholeLines::WholeLines() {
  const auto write = [](void* cookie, const char* bytes, std::size_t size) {
    auto& self = *static_cast<WholeLines*>(cookie);
    if (size > 0) self.last_ = bytes[size - 1];
    // A failure stays with the real stream, which is checked at the end.
    std::fwrite(bytes, 1, size, self.real_);
    std::fflush(self.real_);
    return static_cast<ssize_t>(size);
  };
  if (std::FILE* watched = fopencookie(this, "w", {.write = write})) stdout = watched;
}

WholeLines::~WholeLines() {
  if (stdout == real_) return;
  std::fclose(stdout);
  stdout = real_;
  if (last_ != '\n') std::fputc('\n', stdout);
}

}  // namespace heddle::cli
