#include "backend/cpu/choose_gang.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>
#include <unordered_set>

#include "backend/cpu/access.hpp"
#include "backend/host/processor.hpp"

namespace heddle::cpu {
namespace {

using host::Action;

/// Old code also counts on a warp running in step through volatile shared memory.
bool needs_whole_warps(const host::Code& code) {
  return std::ranges::any_of(code.steps, [](const host::Step& step) {
    return step.action == Action::warp ||
           (step.form.has(ptx::Modifier::volatile_) && step.window == host::Window::shared);
  });
}

/// Counts machine operations, roughly.
struct Estimate {
  const Graph& graph;
  const Gang& gang;
  ThreadValues& threads;
  int vector_bytes = host::vector_bytes();
  LaneFacts facts = classify_lanes(graph, gang);
  KnownLanes known = threads.in_gangs(graph, facts, gang);

  [[nodiscard]] double vectors(int lanes, int bytes) const {
    return std::max(1.0, static_cast<double>(lanes * bytes) / vector_bytes);
  }

  [[nodiscard]] double of_access(const Operation& operation) const {
    const Elements elements = Elements::of(operation);
    const auto bytes = static_cast<int>(elements.bytes());
    const LaneShape& address = facts.shapes[operation.sources[0]];
    if (known.patterns.contains(operation.step)) return 1 + 3 * vectors(gang.width, bytes);
    // Each lane's pieces, and turning them into vectors. A wide gang does that no faster, and takes
    // longer to compile.
    const double lanes = gang.width * (1 + gang.width / 160.0);
    const double by_lanes = (elements.count > 1 ? 2.0 : 1.25) * std::ceil(bytes / 16.0) * lanes;
    if (address.is_varying()) return by_lanes + (operation.step->window ? 1 : 2) * gang.width;
    const int runs = address.per_run ? gang.runs() : 1;
    if (address.stride == 0) return (1.0 + elements.count) * runs;
    const double checks = (address.may_deviate ? 1 : 0) + (operation.step->window ? 0.5 : 2) * runs;
    if (is_scattered(operation, address)) return checks + by_lanes;
    return checks + runs * vectors(gang.run_length, bytes);
  }

  [[nodiscard]] double of(const Operation& operation) const {
    if (is_load_or_store(operation)) return of_access(operation);
    if (operation.step->action == Action::atomic) return 8.0 * gang.width;
    if (operation.results.empty()) return 1;
    const LaneShape& shape = facts.shapes[operation.results[0]];
    if (shape.constant) return 0;
    if (known.true_lanes.contains(operation.step)) return 0.5;
    if (!shape.is_varying()) {
      const double each = shape.floating ? 1 : shape.may_deviate ? 1.25 : 0.5;
      return each * (shape.per_run ? gang.runs() : 1);
    }
    return vectors(gang.width, std::max(4, graph.values[operation.results[0]].bits / 8));
  }

  /// The most vector registers that the node's own operations and results hold at once.
  [[nodiscard]] double registers_in(const Node& node) const {
    std::unordered_set<ValueId> live;
    const auto use = [&](const std::vector<ValueId>& values) {
      for (const ValueId value : values) {
        const bool is_in_memory = graph.values[value].kind == Value::Kind::saved;
        if (facts.shapes[value].is_varying() && graph.values[value].bits > 1 && !is_in_memory)
          live.insert(value);
      }
    };
    for (const EdgeId edge : node.out) {
      use(graph.edges[edge].arguments);
      const Node& next = graph.nodes[graph.edges[edge].to];
      if (next.stop) use(next.stop->values);
      if (next.ending == Node::Ending::latch) use(graph.edges[next.out[0]].arguments);
    }
    std::size_t most = 0;
    for (std::size_t i = node.operations.size(); i-- > 0;) {
      const Operation& operation = node.operations[i];
      most = std::max(most, live.size());
      for (const ValueId result : operation.results) live.erase(result);
      use(operation.sources);
    }
    return static_cast<double>(most) * vectors(gang.width, 4);
  }

  /// By header: whether the data decide when each lane leaves the loop.
  [[nodiscard]] std::vector<bool> find_ragged_loops() const {
    std::vector<bool> ragged(graph.nodes.size());
    const auto varies = [&](ValueId value) { return facts.shapes[value].is_varying(); };
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      const Node& node = graph.nodes[id];
      if (!node.loop || !facts.nodes[id].diverges ||
          graph.values[node.condition].kind != Value::Kind::result) {
        continue;
      }
      const auto leaves = [&](EdgeId edge) {
        return graph.edges[edge].to > graph.nodes[*node.loop].latch;
      };
      if (std::ranges::any_of(node.out, leaves) &&
          std::ranges::any_of(graph.operation_of(node.condition).sources, varies))
        ragged[*node.loop] = true;
    }
    return ragged;
  }

  [[nodiscard]] double of_block() const {
    constexpr double turns_of_a_loop = 8;
    constexpr double per_node = 2;
    // Lanes that have left are gathered all the same, and each turn waits for the last.
    constexpr double gathering_when_ragged = 2.5;
    const std::vector<bool> ragged = find_ragged_loops();
    double total = 0;
    for (const Node& node : graph.nodes) {
      double cost = per_node;
      for (const Operation& operation : with_merged_accesses(node, facts)) {
        const bool gathers =
            is_load_or_store(operation) && facts.shapes[operation.sources[0]].is_varying();
        cost += of(operation) *
                (gathers && node.loop && ragged[*node.loop] ? gathering_when_ragged : 1);
      }
      // A few spills hide behind the arithmetic. With many, each operation loads and stores.
      if (registers_in(node) > 2 * host::vector_register_count()) cost *= 3;
      for (auto loop = node.loop; loop; loop = graph.nodes[*loop].outer_loop)
        cost *= turns_of_a_loop;
      total += cost;
    }
    return total * gang.count();
  }
};

}  // namespace

Gang choose_gang(const Graph& graph, ThreadValues& threads, Dim3 block, int width_hint) {
  constexpr int most_runs = 4;
  const bool whole_warps = needs_whole_warps(*graph.code);
  if (whole_warps) width_hint = host::warp_size;
  // Four vector registers for each value hide the latency of arithmetic; more would only spill.
  const int widest = std::clamp(host::vector_bytes(), 8, host::warp_size);

  if (width_hint == 1) return {block, 1, 1};
  Gang best;
  double lowest = std::numeric_limits<double>::infinity();
  const auto consider = [&](const Gang& gang) {
    if (whole_warps && !gang.is_linear()) return;
    const double cost = Estimate{graph, gang, threads}.of_block();
    if (cost < lowest) std::tie(best, lowest) = std::tie(gang, cost);
  };
  for (const int width : {32, 16, 8}) {
    if (width_hint != 0 ? width != width_hint : width > widest) continue;
    for (int runs = 1; runs <= most_runs; runs *= 2) consider({block, width, width / runs});
    if (block.x % width != 0) consider({block, width, width, true});
  }
  if (width_hint == 0) consider({block, 1, 1});
  return best;
}

int choose_unrolling_depth(const Graph& graph, const LaneFacts& facts, const KnownLanes& known,
                           const Gang& gang) {
  constexpr int most_elements = 2048;
  std::map<int, int, std::greater<>> elements_by_depth;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const Operation& operation : graph.nodes[id].operations) {
      if (is_load_or_store(operation) && !known.patterns.contains(operation.step) &&
          is_scattered(operation, facts.shapes[operation.sources[0]]))
        elements_by_depth[graph.loop_depth(id)] += gang.width * Elements::of(operation).count;
    }
  }
  int total = 0;
  for (const auto& [depth, elements] : elements_by_depth) {
    total += elements;
    if (total > most_elements) return depth + 1;
  }
  return 0;
}

bool gains_by_rows(const Graph& graph, const LaneFacts& facts, Dim3 block) {
  if (graph.points.size() > 1 || block.x == block.count()) return false;
  const auto stands_in_the_way = [&](const Operation& operation) {
    const host::Step& step = *operation.step;
    if (step.action == Action::query)
      return step.query.kind == host::Query::Kind::window_base &&
             step.query.window == host::Window::shared;
    if (step.window == host::Window::shared || step.polls() || step.is_ordered()) return true;
    if (is_load_or_store(operation))
      return is_scattered(operation, facts.shapes[operation.sources[0]]);
    return step.action != Action::compute;
  };
  return std::ranges::none_of(graph.nodes, [&](const Node& node) {
    return node.loop || std::ranges::any_of(node.operations, stands_in_the_way);
  });
}

}  // namespace heddle::cpu
