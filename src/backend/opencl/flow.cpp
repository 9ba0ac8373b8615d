#include "backend/opencl/flow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "backend/host/basic_blocks.hpp"
#include "backend/host/order_nodes.hpp"
#include "base/fail.hpp"
#include "base/source_name.hpp"

namespace heddle::opencl {
namespace {

using host::Action;

constexpr NodeId entry = 0;
constexpr NodeId exit = 1;

bool may_be_shared(const host::Step& step) {
  const bool is_access = step.action == Action::load || step.action == Action::store ||
                         step.action == Action::atomic || step.action == Action::async;
  return is_access && step.window.value_or(host::Window::shared) == host::Window::shared;
}

Meetings meetings_of(std::span<const host::Step> steps) {
  const host::Step& first = steps.front();
  const bool is_barrier = first.action == Action::barrier;
  return {.block = is_barrier,
          .warp = first.action == Action::warp,
          .order = is_barrier || first.form.opcode() == ptx::Opcode::bar,
          .access = std::ranges::any_of(steps, may_be_shared)};
}

/// The blocks that can be reached, in any order after `entry` and `exit`.
std::vector<Node> gather_nodes(const host::Code& code) {
  std::vector<host::BasicBlock> blocks = host::find_basic_blocks(code);
  std::vector<Node> nodes(2);
  std::vector<NodeId> node_of(blocks.size(), entry);
  const auto node_for = [&](std::uint32_t block) {
    // The bound is for a loop of nothing but jumps.
    for (int jumps = 0; jumps < 16; ++jumps) {
      const Action first = code.steps[blocks[block].first_step].action;
      if (first == Action::exit) return exit;
      if (first != Action::branch || blocks[block].successors.size() != 1) break;
      block = blocks[block].successors[0];
    }
    if (node_of[block] == entry) {
      node_of[block] = static_cast<NodeId>(nodes.size());
      const host::BasicBlock& own = blocks[block];
      nodes.push_back(
          {.first_step = own.first_step,
           .end_step = own.end_step,
           .successors = own.successors,
           .live_in = own.live_in,
           .meetings = meetings_of(
               std::span(code.steps).subspan(own.first_step, own.end_step - own.first_step))});
    }
    return node_of[block];
  };
  const NodeId first = node_for(0);
  nodes[entry].successors = {first};
  nodes[entry].live_in = blocks[0].live_in;
  for (std::size_t id = exit + 1; id != nodes.size(); id += 1) {
    std::vector<NodeId> successors = nodes[id].successors;
    for (NodeId& successor : successors) successor = node_for(successor);
    if (successors.empty()) successors = {exit};
    if (successors.front() == successors.back()) successors.resize(1);
    nodes[id].successors = std::move(successors);
  }
  return nodes;
}

void spread_meetings(Flow& flow) {
  for (const Node& node : flow.nodes) {
    for (auto loop = node.loop; loop; loop = flow.loops[*loop].outer)
      flow.loops[*loop].meetings.add(node.meetings);
  }
  for (NodeId id = flow.exit(); id-- > 0;) {
    Node& node = flow.nodes[id];
    node.later_meetings = node.meetings;
    for (const NodeId next : node.successors)
      node.later_meetings.add(flow.nodes[next].later_meetings);
    for (auto loop = node.loop; loop; loop = flow.loops[*loop].outer) {
      // All that follows one node of a loop follows every other.
      const Loop& own = flow.loops[*loop];
      node.later_meetings.add(own.meetings);
      if (own.header != id) continue;
      Meetings all;
      for (NodeId i = id; i <= own.latch; ++i) all.add(flow.nodes[i].later_meetings);
      for (NodeId i = id; i <= own.latch; ++i) flow.nodes[i].later_meetings = all;
    }
  }
}

}  // namespace

std::set<NodeId> reachable_from(NodeId first, const Flow& flow) {
  std::set<NodeId> reached = {first};
  for (std::vector<NodeId> work = {first}; !work.empty();) {
    const Node& node = flow.nodes[work.back()];
    work.pop_back();
    for (const NodeId next : node.successors) {
      if (reached.insert(next).second) work.push_back(next);
    }
  }
  return reached;
}

Flow find_flow(const host::Code& code) {
  std::vector<Node> nodes = gather_nodes(code);
  std::vector<host::FlowNode> graph(nodes.size());
  for (NodeId id = 0; id < nodes.size(); ++id)
    graph[id] = {.successors = nodes[id].successors, .rank = nodes[id].end_step};
  graph[exit].rank = UINT32_MAX;
  const std::optional<std::vector<NodeId>> order = host::order_nodes(graph);
  if (!order) {
    fail(ErrorCode::limit_exceeded,
         fmt::format("kernel '{}' nests its loops too deeply for OpenCL", source_name(code.name)),
         {.location = code.location_of(code.steps[0]), .remedy = "Run it on 'cuda' or 'cpu'."});
  }

  nodes.resize(graph.size());
  std::vector<NodeId> place(graph.size());
  for (NodeId i = 0; i < order->size(); ++i) place[(*order)[i]] = i;
  Flow flow;
  std::vector<std::uint32_t> loop_of_header(graph.size());
  for (const NodeId id : *order) {
    const host::FlowNode& own = graph[id];
    if (own.latch != 0) {
      loop_of_header[id] = static_cast<std::uint32_t>(flow.loops.size());
      Loop& loop = flow.loops.emplace_back(Loop{.header = place[id], .latch = place[own.latch]});
      if (own.outer_loop) loop.outer = loop_of_header[*own.outer_loop];
    }
    Node& node = flow.nodes.emplace_back(std::move(nodes[id]));
    if (own.loop) node.loop = loop_of_header[*own.loop];
    node.successors = own.successors;
    for (NodeId& successor : node.successors) successor = place[successor];
  }
  spread_meetings(flow);
  return flow;
}

}  // namespace heddle::opencl
