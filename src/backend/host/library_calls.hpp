#pragma once

#include "backend/host/block.hpp"

namespace heddle::host {

/// For one thread. It may fault on an illegal address as the kernel's own accesses do, so it holds
/// no lock and no object with a destructor while it reads the kernel's memory.
Bits call_library(LibraryCall callee, const BlockContext& context, Bits a, Bits b, Bits c,
                  Bits d) noexcept;

}  // namespace heddle::host
