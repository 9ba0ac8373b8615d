#pragma once

// The host devices' only knowledge of particular processors. Each part has a portable fallback.

#include <array>
#include <cfenv>
#include <cstdint>

namespace heddle::host {

/// The width of the widest vector registers.
[[nodiscard]] int vector_bytes();

[[nodiscard]] int vector_register_count();

/// Whether it has an instruction that widens f16 to f32.
[[nodiscard]] bool converts_halves();

/// One turn of a busy wait.
void relax();

using WordPair = std::array<std::uint64_t, 2>;

/// On 16 aligned bytes, atomically. Gives what was there.
WordPair compare_and_swap(void* address, WordPair expected, WordPair desired);

/// Sets round-to-nearest, with subnormals and without traps, for its lifetime. The host thread that
/// runs a kernel may have other modes, as programs built with `-ffast-math` do.
class StandardFloatingPoint {
 public:
  StandardFloatingPoint();
  ~StandardFloatingPoint();
  StandardFloatingPoint(const StandardFloatingPoint&) = delete;
  StandardFloatingPoint& operator=(const StandardFloatingPoint&) = delete;

 private:
  bool changed_ = false;
  std::fenv_t saved_;
};

}  // namespace heddle::host
