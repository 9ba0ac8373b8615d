#include "base/descriptor.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace heddle {

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

std::optional<std::string> Descriptor::read() const {
  struct stat status{};
  if (number_ < 0 || fstat(number_, &status) != 0) return std::nullopt;
  // The size is only a guess: a pipe has none.
  std::string bytes(static_cast<std::size_t>(status.st_size) + 1, '\0');
  std::size_t filled = 0;
  while (true) {
    if (filled == bytes.size()) bytes.resize(2 * filled + 4096);
    const ssize_t count = ::read(number_, bytes.data() + filled, bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace heddle
