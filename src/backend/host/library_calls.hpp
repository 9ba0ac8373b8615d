#pragma once

#include <span>

#include "backend/host/block.hpp"

namespace heddle::host {

/// How a library call reads from a generic address. It may fault as the kernel's own accesses do,
/// so the call holds no lock and no object with a destructor meanwhile.
class KernelMemory {
 public:
  virtual void read(Bits address, std::span<std::byte> to) = 0;

 protected:
  ~KernelMemory() = default;
};

/// For one thread.
Bits call_library(LibraryCall callee, KernelMemory& memory, LibraryState& state,
                  const std::array<Bits, 4>& in) noexcept;

/// With memory confined as `context` says.
Bits call_library(LibraryCall callee, const BlockContext& context,
                  const std::array<Bits, 4>& in) noexcept;

}  // namespace heddle::host
