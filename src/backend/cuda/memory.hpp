#pragma once

#include <memory>
#include <span>

#include "backend/backend.hpp"
#include "backend/cuda/context.hpp"

namespace heddle::cuda {

using OwnedMemory = Owned<Address, &Driver::cuMemFree>;

[[nodiscard]] std::shared_ptr<backend::Memory> own_memory(OwnedMemory memory);

[[nodiscard]] std::shared_ptr<backend::Memory> allocate_pinned(
    const std::shared_ptr<Context>& context, std::size_t bytes);

[[nodiscard]] std::shared_ptr<backend::Memory> register_memory(
    const std::shared_ptr<Context>& context, std::span<std::byte> memory);

/// Checks that kernels of the context can reach both ends.
[[nodiscard]] std::shared_ptr<backend::Memory> adopt_memory(const std::shared_ptr<Context>& context,
                                                            Address address, std::size_t bytes);

}  // namespace heddle::cuda
