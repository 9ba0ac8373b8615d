#pragma once

#include <cstdint>

#include "backend/host/code.hpp"

namespace heddle::opencl {

/// The part of the local window that a thread has as a private array.
struct Frame {
  std::uint32_t start = host::window_start;
  std::uint32_t bytes = 0;
};

/// Leaves of the stack only the `needed` bytes at its end, where the kernel's own variables begin.
[[nodiscard]] Frame shorten_stack(host::Code& code, std::uint64_t needed);

/// Puts its value in place of each register that can have only one, which takes in the addresses of
/// windows and variables.
void fold_constants(host::Code& code, std::uint64_t constant_bytes);

void remove_dead_steps(host::Code& code);

/// Gives a register of its own to each 64-bit value that lives within one basic block.
void split_reused_registers(host::Code& code);

}  // namespace heddle::opencl
