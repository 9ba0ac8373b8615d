#pragma once

// OpenCL has buffers where PTX has addresses, so each buffer is given addresses that no memory has.
// It lies in the middle of a *slot* of its own, and the upper bits of a pointer name the buffer,
// even where the pointer has strayed from it.

#include <cstdint>

#include "backend/host/code.hpp"

namespace heddle::opencl {

constexpr int slot_shift = 40;

[[nodiscard]] constexpr std::uint64_t slot_of(std::uint64_t address) {
  return address >> slot_shift;
}

/// The address of the first byte of the slot's buffer.
[[nodiscard]] constexpr std::uint64_t start_of_slot(std::uint64_t slot) {
  return (2 * slot + 1) << (slot_shift - 1);
}

/// The generic address of the window's offset 0. Its data begins `host::window_start` further on.
[[nodiscard]] constexpr std::uint64_t base_of(host::Window window) {
  return start_of_slot(1 + static_cast<std::uint64_t>(window));
}

/// Those of buffers.
constexpr std::uint64_t first_slot = 16;
constexpr std::uint64_t last_slot = (std::uint64_t{1} << (63 - slot_shift)) - 1;

}  // namespace heddle::opencl
