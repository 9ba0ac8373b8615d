#pragma once

// Addresses as the steps want them: 32 bits in a window, or 64 bits that are generic.

#include <optional>

#include "backend/host/operands.hpp"

namespace heddle::host {

[[nodiscard]] std::optional<Window> window_of(ptx::Space space);

// These take and give 64 bits.
[[nodiscard]] Source to_generic(Window window, Source address, StepWriter& out);
[[nodiscard]] Source from_generic(Window window, Source address, StepWriter& out);
/// Whether a generic address is in the block's own window.
[[nodiscard]] Source is_in(Window window, Source address, StepWriter& out);
/// Whether it is in the shared memory of another block.
[[nodiscard]] Source is_remote(Source address, StepWriter& out);

/// Operand `index`, with its offset, in the shared window. `is_generic` tells how a register has
/// it.
[[nodiscard]] Source shared_address(Operands& operands, std::size_t index, bool is_generic,
                                    StepWriter& out);
[[nodiscard]] Source generic_address(Operands& operands, std::size_t index, StepWriter& out);

/// `mapa` and `getctarank`.
void lower_cluster_address(const ptx::Form& form, Operands& operands, StepWriter& out);

}  // namespace heddle::host
