#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "backend/host/code.hpp"

namespace heddle::opencl {

using NodeId = std::uint32_t;

/// The kinds of step at which threads wait for one another, and what that can matter for.
struct Meetings {
  bool block = false;
  bool warp = false;
  bool order = false;   ///< one of those that also orders memory
  bool access = false;  ///< no meeting, but a use of memory that other threads can reach

  [[nodiscard]] bool any() const { return block || warp; }
  void add(Meetings more) {
    *this = {block || more.block, warp || more.warp, order || more.order, access || more.access};
  }
  bool operator==(const Meetings&) const = default;
};

/// A basic block. Only its first step can be a meeting.
struct Node {
  std::uint32_t first_step = 0;
  std::uint32_t end_step = 0;
  std::vector<NodeId> successors;  ///< of a branch: for a true predicate, then a false one
  std::vector<host::Register> live_in;
  std::optional<std::uint32_t> loop;  ///< the innermost
  Meetings meetings;
  Meetings later_meetings;  ///< on any way from its start
  /// Whether some threads of a block may come here while others do not.
  bool is_divergent = false;
};

/// The nodes from `header` to `latch`. It is irreducible if it can be entered at any but the first.
struct Loop {
  NodeId header = 0;
  NodeId latch = 0;  ///< has no steps, and is the only way back to the header
  std::optional<std::uint32_t> outer;
  Meetings meetings;

  [[nodiscard]] bool contains(NodeId node) const { return header <= node && node <= latch; }
};

/// Every edge goes forward, but for those from latches. The first and the last node have no steps.
struct Flow {
  std::vector<Node> nodes;
  std::vector<Loop> loops;

  [[nodiscard]] NodeId exit() const { return static_cast<NodeId>(nodes.size() - 1); }
};

/// Throws where loops nest too deeply.
[[nodiscard]] Flow find_flow(const host::Code& code);

[[nodiscard]] std::set<NodeId> reachable_from(NodeId first, const Flow& flow);

/// Sets `Node::is_divergent`.
void find_divergence(const host::Code& code, Flow& flow);

}  // namespace heddle::opencl
