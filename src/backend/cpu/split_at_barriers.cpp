#include <algorithm>
#include <map>
#include <unordered_map>

#include "backend/cpu/graph.hpp"
#include "backend/host/order_nodes.hpp"

namespace heddle::cpu {
namespace {

using host::Action;
using host::FlowNode;
using Ending = Node::Ending;

bool gathers_the_warp(const host::Step& step) {
  if (step.action != Action::warp) return step.action == Action::barrier;
  const host::Source members = step.sources[host::member_mask_source];
  return !members.is_register && members.value == UINT32_MAX;
}

class Splitter {
 public:
  Splitter(const host::Code& code, const Chunks& chunks, std::span<const std::uint32_t> partings)
      : graph_{.code = &code, .blocks = chunks.blocks},
        places_(chunks.places),
        is_after_parting_(graph_.blocks.size()) {
    // A barrier, or a step of the whole warp, brings the lanes together again.
    std::vector<std::uint32_t> work(partings.begin(), partings.end());
    while (!work.empty()) {
      const std::uint32_t block = work.back();
      work.pop_back();
      if (is_after_parting_[block]) continue;
      is_after_parting_[block] = true;
      if (gathers_the_warp(first_step(block))) continue;
      std::ranges::copy(graph_.blocks[block].successors, std::back_inserter(work));
    }
  }

  std::optional<Graph> run() {
    const std::size_t most_copied_steps = 8 * graph_.code->steps.size() + 2000;
    point_at(Point::Kind::start, 0);
    for (PointId point = 0; point < graph_.points.size(); ++point) {
      if (graph_.points[point].kind == Point::Kind::hand_over) continue;
      if (!add_segment(point) || copied_steps_ > most_copied_steps) return std::nullopt;
    }
    return std::move(graph_);
  }

 private:
  static constexpr std::uint32_t entry = 0;
  static constexpr std::uint32_t exit = 1;

  [[nodiscard]] const host::Step& first_step(std::uint32_t block) const {
    return graph_.code->steps[graph_.blocks[block].first_step];
  }
  [[nodiscard]] const host::Step& last_step(std::uint32_t block) const {
    return graph_.code->steps[graph_.blocks[block].end_step - 1];
  }

  [[nodiscard]] bool is_pause(const FlowNode& node) const {
    return node.rank > graph_.blocks.size();
  }

  PointId point_at(Point::Kind kind, std::uint32_t block) {
    const auto [known, is_new] =
        points_.try_emplace({kind, block}, static_cast<PointId>(graph_.points.size()));
    if (!is_new) return known->second;
    Point point{.kind = kind, .block = block, .turn = places_[block].turn};
    if (kind != Point::Kind::start) point.registers = graph_.blocks[block].live_in;
    if (kind == Point::Kind::barrier) {
      std::ranges::copy(first_step(block).results, std::back_inserter(point.registers));
    }
    graph_.points.push_back(std::move(point));
    return known->second;
  }

  /// Whether lanes pause rather than go on into the block, in a segment that starts at `first`.
  [[nodiscard]] bool is_beyond(std::uint32_t block, std::uint32_t first) const {
    const Action action = first_step(block).action;
    return places_[block].chunk != places_[first].chunk && action != Action::barrier &&
           action != Action::trap;
  }

  /// The blocks that can be reached from `first` without passing a barrier or a pause, between an
  /// entry and an exit.
  std::vector<FlowNode> reach(std::uint32_t first,
                              std::vector<std::optional<std::uint32_t>>& blocks) {
    std::vector<FlowNode> flow = {{.rank = 0}, {.rank = UINT32_MAX}};
    blocks.resize(2);
    std::unordered_map<std::uint32_t, std::uint32_t> known;
    const auto node_for = [&](std::uint32_t block, bool pauses) {
      if (places_[block].exits) return exit;
      const auto [found, is_new] =
          known.try_emplace(2 * block + (pauses ? 1 : 0), static_cast<std::uint32_t>(flow.size()));
      if (!is_new) return found->second;
      blocks.emplace_back(block);
      if (pauses) {
        // After all else, so that lanes stop there together.
        flow.push_back({.rank = static_cast<std::uint32_t>(graph_.blocks.size()) + block + 1});
      } else {
        flow.push_back({.rank = block + 1});
        copied_steps_ += graph_.blocks[block].end_step - graph_.blocks[block].first_step;
      }
      return found->second;
    };
    const std::uint32_t first_node = node_for(first, false);
    flow[entry].successors = {first_node};
    for (std::size_t id = 2; id < flow.size(); ++id) {
      if (is_pause(flow[id])) continue;
      std::vector<std::uint32_t> successors;
      if (last_step(*blocks[id]).action != Action::barrier) {
        for (const std::uint32_t block : graph_.blocks[*blocks[id]].successors) {
          const bool ends_a_turn = places_[block].sweeps && block <= *blocks[id];
          successors.push_back(node_for(block, ends_a_turn || is_beyond(block, first)));
        }
      }
      if (last_step(*blocks[id]).action == Action::exit) successors = {exit};
      if (successors.size() == 2 && successors[0] == successors[1]) successors.pop_back();
      flow[id].successors = std::move(successors);
    }
    return flow;
  }

  [[nodiscard]] bool polls(NodeId header, NodeId latch) const {
    for (NodeId id = header; id < latch; ++id) {
      const BasicBlock& block = graph_.blocks[*graph_.nodes[id].block];
      for (std::uint32_t i = block.first_step; i < block.end_step; ++i) {
        if (graph_.code->steps[i].polls()) return true;
      }
    }
    return false;
  }

  void set_ending(NodeId id, bool pauses) {
    Node& node = graph_.nodes[id];
    if (node.loop && graph_.nodes[*node.loop].latch == id) {
      node.ending = Ending::latch;
      node.block = graph_.nodes[*node.loop].block;
      if (polls(*node.loop, id)) node.stop = Stop{point_at(Point::Kind::yield, *node.block)};
    } else if (node.block && pauses) {
      node.ending = Ending::pause;
      const bool yields = places_[*node.block].yields;
      node.stop = Stop{point_at(yields ? Point::Kind::yield : Point::Kind::pause, *node.block)};
    } else if (node.block) {
      const Action last = last_step(*node.block).action;
      if (node.out.size() == 2) node.ending = Ending::branch;
      if (last == Action::trap) node.ending = Ending::trap;
      if (last == Action::barrier) {
        node.ending = Ending::barrier;
        node.stop = Stop{point_at(Point::Kind::barrier, *node.block)};
      } else if (first_step(*node.block).action == Action::warp) {
        const bool meets = is_after_parting_[*node.block] &&
                           first_step(*node.block).form.opcode() != ptx::Opcode::activemask;
        node.stop =
            Stop{point_at(meets ? Point::Kind::meeting : Point::Kind::hand_over, *node.block)};
      }
    }
  }

  bool add_segment(PointId point) {
    const std::uint32_t block =
        graph_.points[point].block + (graph_.points[point].kind == Point::Kind::barrier ? 1 : 0);
    std::vector<std::optional<std::uint32_t>> blocks;
    std::vector<FlowNode> flow = reach(block, blocks);
    const std::optional<std::vector<std::uint32_t>> order = order_nodes(flow);
    if (!order) return false;
    blocks.resize(flow.size());

    const auto first = static_cast<NodeId>(graph_.nodes.size());
    const auto end = static_cast<NodeId>(first + flow.size());
    std::vector<NodeId> id_of(flow.size());
    for (NodeId id = first; id < end; ++id) id_of[(*order)[id - first]] = id;
    const auto renamed = [&](std::optional<std::uint32_t> id) {
      return id ? std::optional(id_of[*id]) : std::nullopt;
    };
    graph_.nodes.resize(end);
    for (const std::uint32_t own : *order) {
      Node& node = graph_.nodes[id_of[own]];
      node.block = blocks[own];
      node.loop = renamed(flow[own].loop);
      node.outer_loop = renamed(flow[own].outer_loop);
      node.latch = id_of[flow[own].latch];
      node.has_side_entry = flow[own].has_side_entry;
      for (const std::uint32_t successor : flow[own].successors) {
        node.out.push_back(static_cast<EdgeId>(graph_.edges.size()));
        graph_.nodes[id_of[successor]].in.push_back(node.out.back());
        graph_.edges.push_back({id_of[own], id_of[successor], {}});
      }
      set_ending(id_of[own], is_pause(flow[own]));
    }
    graph_.nodes.back().ending = Ending::exit;
    graph_.points[point].first_node = first;
    graph_.points[point].end_node = end;
    return true;
  }

  Graph graph_;
  const std::vector<ChunkPlace>& places_;
  std::vector<bool> is_after_parting_;  // by block
  std::map<std::pair<Point::Kind, std::uint32_t>, PointId> points_;
  std::size_t copied_steps_ = 0;
};

}  // namespace

std::optional<Graph> split_at_barriers(const host::Code& code, const Chunks& chunks,
                                       std::span<const std::uint32_t> partings) {
  return Splitter(code, chunks, partings).run();
}

}  // namespace heddle::cpu
