#pragma once

// How the elements of a load or a store lie in memory.

#include "backend/cpu/classify_lanes.hpp"

namespace heddle::cpu {

/// What each lane moves. A merged access has more elements than its step.
struct Elements {
  int size;  ///< of one, in bytes
  int count;

  [[nodiscard]] static Elements of(const Operation& access);
  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{size} * count; }
};

[[nodiscard]] bool is_load_or_store(const Operation& operation);

/// Whether the lanes of a run are too far apart for one vector to cover them.
[[nodiscard]] bool is_scattered(const Operation& access, const LaneShape& address);

/// The node's operations, with each thread's accesses to neighbouring fields made one where its
/// lanes are not neighbours. A merged access has the step of its first element.
[[nodiscard]] std::vector<Operation> with_merged_accesses(const Node& node, const LaneFacts& facts);

void merge_accesses(Graph& graph, const LaneFacts& facts);

}  // namespace heddle::cpu
