#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/host/code.hpp"

namespace heddle::host {

/// Steps that run one after another. A barrier is a block of its own, and a warp step starts one,
/// since threads may have to stop there.
struct BasicBlock {
  std::uint32_t first_step = 0;
  std::uint32_t end_step = 0;
  std::vector<std::uint32_t> successors;  ///< of a branch: for a true predicate, then a false one
  std::vector<Register> live_in;          ///< in rising order
};

/// The first is the kernel's entry. The steps `leaders` start blocks too.
[[nodiscard]] std::vector<BasicBlock> find_basic_blocks(
    const Code& code, std::span<const std::uint32_t> leaders = {});

}  // namespace heddle::host
