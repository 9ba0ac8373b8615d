#include "backend/opencl/tails.hpp"

#include <algorithm>

namespace heddle::opencl {
namespace {

std::size_t steps_from(NodeId entry, const Flow& flow) {
  std::size_t steps = 0;
  for (const NodeId id : reachable_from(entry, flow))
    steps += 1 + flow.nodes[id].end_step - flow.nodes[id].first_step;
  return steps;
}

}  // namespace

Tails cut_tails(Flow& flow) {
  const auto may_leave_others = [](const Node& node) {
    return node.is_divergent && node.meetings.order;
  };
  if (std::ranges::none_of(flow.nodes, may_leave_others)) return {};
  Tails tails;
  std::size_t budget = std::max<std::size_t>(2000, 2 * steps_from(0, flow));
  for (NodeId id = 0; id < flow.nodes.size(); ++id) {
    std::vector<NodeId>& sides = flow.nodes[id].successors;
    if (sides.size() != 2) continue;
    const bool side = !flow.nodes[sides[0]].later_meetings.any();
    NodeId& entry = sides[side ? 0 : 1];
    const Meetings ahead = flow.nodes[entry].later_meetings;
    const Node& other = flow.nodes[sides[side ? 1 : 0]];
    if (ahead.any() || !ahead.access || !other.later_meetings.order ||
        (!other.is_divergent && !flow.nodes[id].is_divergent))
      continue;
    const std::size_t steps = steps_from(entry, flow);
    if (steps > budget) break;
    budget -= steps;
    tails[id] = {side, entry};
    entry = flow.exit();
  }
  return tails;
}

}  // namespace heddle::opencl
