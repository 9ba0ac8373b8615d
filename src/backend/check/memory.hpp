#pragma once

// The device's memory. The `World` learns of each allocation and each free in its turn.

#include <memory>

#include "backend/backend.hpp"

namespace heddle::check {

[[nodiscard]] std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind,
                                                        std::size_t bytes);

/// The user's own, where it is.
[[nodiscard]] std::shared_ptr<backend::Memory> borrow(std::byte* start, std::size_t bytes);

/// Keeps just the address of a buffer, for a command. Earlier commands are done with it before it
/// is freed anyway, and when that is must not depend on how fast they run.
void let_go(std::shared_ptr<backend::Memory>& memory);

}  // namespace heddle::check
