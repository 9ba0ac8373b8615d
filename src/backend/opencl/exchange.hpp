#pragma once

// How threads learn one another's values. Each of these must be passed by all threads of the block;
// where warps are sub-groups, those for a warp need only all of its lanes.

#include <string>
#include <string_view>

#include "backend/opencl/kernel_writer.hpp"

namespace heddle::opencl {

constexpr std::string_view local_memory = "CLK_LOCAL_MEM_FENCE";
constexpr std::string_view all_memory = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

// These write what they need, and give an expression that holds until the next exchange.

/// A barrier with that fence.
[[nodiscard]] std::string any_in_block(std::string_view condition, std::string_view fence,
                                       KernelWriter& out);
/// A barrier for all memory.
[[nodiscard]] std::string count_in_block(std::string_view condition, KernelWriter& out);
[[nodiscard]] std::string any_in_sub_group(std::string_view condition, KernelWriter& out);

/// One exchange within each warp.
struct Offer {
  std::string_view word;  ///< for `peek`; may be empty
  std::string_view flag;  ///< a condition for `any_flag`; may be empty
  bool orders_memory = false;
};

void offer_to_warp(const Offer& offer, KernelWriter& out);
/// The word of that lane, from 0 to 31. It is any word where the warp has no such lane.
[[nodiscard]] std::string peek(std::string_view lane, KernelWriter& out);
[[nodiscard]] std::string any_flag(KernelWriter& out);
/// Declares `name` as the mask of the warp's lanes for which the condition holds.
void ballot(std::string_view name, const Offer& condition, KernelWriter& out);

/// What a kernel's exchanges take of local memory, after its shared memory.
struct ExchangeRoom {
  std::uint32_t fixed_bytes = 0;
  std::uint32_t bytes_per_thread = 0;
};

[[nodiscard]] ExchangeRoom exchange_room(const KernelWriter& out);

}  // namespace heddle::opencl
