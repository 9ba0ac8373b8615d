#pragma once

// The memory of a host device, as the runtime asks for it.

#include <cstddef>
#include <memory>

#include "backend/backend.hpp"

namespace heddle::host {

/// From the arena, whatever its kind.
[[nodiscard]] std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind,
                                                        std::size_t bytes);

/// The user's own, where it is.
[[nodiscard]] std::shared_ptr<backend::Memory> borrow(std::byte* start);

}  // namespace heddle::host
