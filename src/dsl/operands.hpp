#pragma once

// Operands of the instructions for tensor cores and asynchronous copies.

#include <span>

#include "dsl/memory.hpp"

namespace heddle::detail {

/// `{a, b, ...}`.
[[nodiscard]] ptx::Group vector_of(Tracer& tracer, std::span<const Value> values);

/// Refuses a pointer into any other memory. `what` starts the message.
void expect_space(const Tracer& tracer, const Pointer& pointer, ptx::Space space,
                  std::string_view what);
/// The operand for an access of `size` bytes, after `expect_space`.
[[nodiscard]] ptx::Address address_in(Tracer& tracer, const Pointer& pointer, ptx::Space space,
                                      int size, std::string_view what);
/// The same place of shared memory in the block `rank`, for `.shared::cluster`.
[[nodiscard]] ptx::Address remote_address(Tracer& tracer, const Pointer& pointer, Value rank);

/// The operand of an instruction that waits for all groups but so many.
[[nodiscard]] ptx::Immediate pending_groups(const Tracer& tracer, int pending);

/// As tensor-core instructions spell the type of their operands.
[[nodiscard]] std::string_view multiplicand_name(ptx::Type type);
[[nodiscard]] ptx::Type sum_type(ptx::Type multiplicand);

}  // namespace heddle::detail
