#pragma once

// Matrix steps and asynchronous steps on a block's real memory, for the interpreter and for
// compiled code alike. Each has ended by the time that it returns.

#include <optional>
#include <span>

#include "backend/host/block.hpp"
#include "backend/host/matrix_operation.hpp"

namespace heddle::host {

void run_matrix_step(const Step& step, const BlockContext& context, std::uint32_t warp,
                     WarpOperands& operands);

/// For one thread. Gives the step's result if it has one, and nothing if the step traps.
[[nodiscard]] std::optional<Bits> run_async_step(const Step& step, const BlockContext& context,
                                                 std::uint32_t thread,
                                                 std::span<const Bits> sources);
/// For the lanes of a gang, whose results take the place of the first row. False if it traps.
[[nodiscard]] bool run_async_step(const Step& step, const BlockContext& context, Lanes lanes,
                                  WarpOperands& operands);

}  // namespace heddle::host
