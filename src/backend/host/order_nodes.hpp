#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace heddle::host {

struct FlowNode {
  std::vector<std::uint32_t> successors;
  std::uint32_t rank = 0;  ///< where the order is free, the lower comes first

  // Filled in by `order_nodes`.
  std::optional<std::uint32_t> loop;  ///< the header of the innermost loop that it is in
  std::optional<std::uint32_t> outer_loop;
  std::uint32_t latch = 0;
  bool has_side_entry = false;
};

/// Finds the loops, irreducible ones too, and adds to each a latch that all its back edges go
/// through. Gives an order in which each loop is contiguous, from header to latch, and all other
/// edges go forward. None where loops nest absurdly deep.
[[nodiscard]] std::optional<std::vector<std::uint32_t>> order_nodes(std::vector<FlowNode>& nodes);

}  // namespace heddle::host
