#include "backend/cpu/classify_lanes.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace heddle::cpu {
namespace {

using host::Action;
using ptx::Opcode;
using Ending = Node::Ending;

/// Marks the values that addresses are computed from.
std::vector<bool> find_address_parts(const Graph& graph) {
  std::vector<std::vector<ValueId>> made_from(graph.values.size());
  std::vector<ValueId> work;
  for (const Edge& edge : graph.edges) {
    for (std::size_t i = 0; i < edge.arguments.size(); ++i) {
      made_from[graph.nodes[edge.to].phis[i]].push_back(edge.arguments[i]);
    }
  }
  for (const Node& node : graph.nodes) {
    for (std::size_t i = 0; node.stop && i < node.stop->values.size(); ++i) {
      made_from[graph.points[node.stop->point].saved[i]].push_back(node.stop->values[i]);
    }
    for (const Operation& operation : node.operations) {
      const Action action = operation.step->action;
      if (action == Action::load || action == Action::store) work.push_back(operation.sources[0]);
      if (action == Action::compute) made_from[operation.results[0]] = operation.sources;
    }
  }
  std::vector<bool> marked(graph.values.size());
  while (!work.empty()) {
    const ValueId value = work.back();
    work.pop_back();
    if (marked[value] || graph.values[value].bits == 1) continue;
    marked[value] = true;
    work.insert(work.end(), made_from[value].begin(), made_from[value].end());
  }
  return marked;
}

/// Starts from the hope that lanes never part, and gives up only as much of it as it must.
class Classifier {
 public:
  Classifier(const Graph& graph, const Gang& gang)
      : graph_(graph), gang_(gang), address_parts_(find_address_parts(graph)) {
    facts_.shapes.resize(graph.values.size());
    facts_.blends.resize(graph.values.size());
    facts_.nodes.resize(graph.nodes.size());
    facts_.points.resize(graph.points.size());
    facts_.points[0].is_full = gang.is_full();
    for (ValueId id = 0; id < graph.values.size(); ++id) {
      const Value& value = graph.values[id];
      if (value.kind == Value::Kind::constant)
        facts_.shapes[id] = LaneShape::of_constant(value.constant);
    }
  }

  LaneFacts run() {
    for (PointId id = 0; id < graph_.points.size(); ++id) unsettled_.insert(unsettled_.end(), id);
    while (!unsettled_.empty()) {
      point_ = unsettled_.extract(unsettled_.begin()).value();
      const Point& point = graph_.points[point_];
      do {
        changed_ = false;
        for (NodeId id = point.first_node; id < point.end_node; ++id) visit(id);
      } while (changed_);
    }
    return std::move(facts_);
  }

 private:
  void raise(bool& flag, bool wanted) {
    if (wanted && !flag) flag = changed_ = true;
  }

  void lower(bool& flag, bool holds) {
    if (holds || !flag) return;
    flag = false;
    changed_ = true;
  }

  /// Widens the shape of a phi or a saved value.
  void admit(ValueId value, LaneShape shape) {
    shape.depth = 0;
    if (shape.may_deviate) shape.bound = ~host::Bits{0};
    const LaneShape joined = join(facts_.shapes[value], shape);
    changed_ = changed_ || joined != facts_.shapes[value];
    facts_.shapes[value] = joined;
  }

  /// What is undefined is read as zero.
  [[nodiscard]] LaneShape shape_of(ValueId value) const {
    const LaneShape& shape = facts_.shapes[value];
    return shape.kind == LaneShape::Kind::undefined ? LaneShape::of_constant(0) : shape;
  }

  [[nodiscard]] LaneShape shape_of_warp_result(const Operation& operation) const {
    const ptx::Form& form = operation.step->form;
    const auto source = [&](std::size_t i) { return shape_of(operation.sources[i]); };
    const bool broadcasts =
        form.has(ptx::Modifier::idx) && source(1).is_uniform() && source(2).constant == 31;
    const bool agrees = form.opcode() != Opcode::shfl && form.opcode() != Opcode::match &&
                        source(host::member_mask_source).is_uniform();
    return broadcasts || agrees ? LaneShape::uniform() : LaneShape::varying();
  }

  [[nodiscard]] LaneShape shape_of_results(const Operation& operation) {
    const host::Step& step = *operation.step;
    switch (step.action) {
      case Action::compute:
        sources_.clear();
        for (const ValueId source : operation.sources) sources_.push_back(shape_of(source));
        return shape_of_computation(step, sources_, graph_.values[operation.results[0]].bits,
                                    address_parts_[operation.results[0]], gang_);
      case Action::query: return shape_of_query(step.query, *graph_.code, gang_);
      case Action::warp:
        return step.matrix ? LaneShape::varying() : shape_of_warp_result(operation);
      case Action::async: {
        const auto is_uniform = [&](ValueId source) { return shape_of(source).is_uniform(); };
        return step.polls() && std::ranges::all_of(operation.sources, is_uniform)
                   ? LaneShape::uniform()
                   : LaneShape::varying();
      }
      case Action::load: {
        const LaneShape address = shape_of(operation.sources[0]);
        return address.is_uniform_in_runs() ? LaneShape::uniform(address.per_run)
                                            : LaneShape::varying();
      }
      default: return LaneShape::varying();
    }
  }

  void classify(const Operation& operation) {
    if (operation.results.empty()) return;
    LaneShape shape = shape_of_results(operation);
    const ptx::Type type = operation.step->form.type();
    shape.floating = (type == ptx::Type::f32 || type == ptx::Type::f64) && !shape.constant &&
                     graph_.values[operation.results[0]].bits > 1;
    for (const ValueId result : operation.results) facts_.shapes[result] = shape;
  }

  /// Lanes may be waiting as `state` says when `node` is run or skipped.
  void flow_into(NodeId node, const NodeLanes& state) {
    NodeLanes& known = facts_.nodes[node];
    std::vector<EdgeId> merged;
    std::ranges::set_union(known.waiting, state.waiting, std::back_inserter(merged));
    std::erase_if(merged, [&](EdgeId edge) { return graph_.edges[edge].to == node; });
    changed_ = changed_ || merged.size() != known.waiting.size();
    known.waiting = std::move(merged);
    raise(known.others_stopped, state.others_stopped);
  }

  /// The gang goes on to the earliest node at which lanes may be.
  void go_on(const NodeLanes& state) {
    if (const std::optional<NodeId> next = first_waiting(graph_, state.waiting))
      flow_into(*next, state);
  }

  void pass_arguments(EdgeId id) {
    const Edge& edge = graph_.edges[id];
    const std::vector<ValueId>& phis = graph_.nodes[edge.to].phis;
    for (const EdgeId earlier : facts_.nodes[edge.from].waiting) {
      if (graph_.edges[earlier].to != edge.to) continue;
      for (std::size_t i = 0; i < phis.size(); ++i) {
        const ValueId argument = edge.arguments[i];
        if (argument == graph_.edges[earlier].arguments[i] &&
            !graph_.leaves_its_loop(argument, edge.to))
          continue;
        changed_ = changed_ || !facts_.blends[phis[i]];
        facts_.blends[phis[i]] = true;
      }
    }
    for (std::size_t i = 0; i < phis.size(); ++i) {
      LaneShape shape = facts_.shapes[edge.arguments[i]];
      if (facts_.blends[phis[i]] && shape.kind == LaneShape::Kind::strided) {
        // Lanes mostly leave a strided loop together, and a gather costs more than checking that.
        shape.may_deviate = true;
        if (shape.stride == 0 || !address_parts_[phis[i]])
          shape = {.kind = LaneShape::Kind::varying, .floating = shape.floating};
      }
      admit(phis[i], shape);
    }
  }

  void take(std::initializer_list<EdgeId> edges, NodeLanes state) {
    for (const EdgeId edge : edges) {
      pass_arguments(edge);
      const auto place = std::ranges::lower_bound(state.waiting, edge);
      if (place == state.waiting.end() || *place != edge) state.waiting.insert(place, edge);
    }
    go_on(state);
  }

  void stop(const Stop& stop, NodeLanes state) {
    const Point& point = graph_.points[stop.point];
    const bool had_changed = std::exchange(changed_, false);
    for (std::size_t i = 0; i < point.saved.size(); ++i) {
      admit(point.saved[i],
            i < stop.values.size() ? facts_.shapes[stop.values[i]] : LaneShape::uniform());
    }
    const PointLanes here = facts_.points[point_];
    lower(facts_.points[stop.point].is_full, here.is_full && state.is_converged());
    lower(facts_.points[stop.point].is_whole, is_whole(state));
    if (std::exchange(changed_, had_changed)) unsettled_.insert(stop.point);
    state.others_stopped = true;
    go_on(state);
  }

  [[nodiscard]] bool is_whole(const NodeLanes& state) const {
    return facts_.points[point_].is_whole && !state.others_stopped &&
           !any_will_run(graph_, state.waiting);
  }

  void visit(NodeId id) {
    const Node& node = graph_.nodes[id];
    NodeLanes& state = facts_.nodes[id];
    go_on(state);  // where no lane has come
    if (node.stop) {
      raise(state.may_stop, !graph_.points[node.stop->point].is_at_warp_step() || !is_whole(state));
      if (state.may_stop) stop(*node.stop, state);
    }
    for (const Operation& operation : node.operations) classify(operation);
    if (node.ending == Ending::branch)
      raise(state.diverges, !shape_of(node.condition).is_uniform());
    if (state.diverges) {
      take({node.out[0], node.out[1]}, state);
    } else {
      for (const EdgeId edge : node.out) take({edge}, state);
    }
  }

  const Graph& graph_;
  const Gang& gang_;
  std::vector<bool> address_parts_;
  LaneFacts facts_;
  std::set<PointId> unsettled_;  // whose segments must be visited again
  PointId point_ = 0;
  bool changed_ = false;
  std::vector<LaneShape> sources_;
};

}  // namespace

LaneFacts classify_lanes(const Graph& graph, const Gang& gang) {
  return Classifier(graph, gang).run();
}

std::optional<NodeId> first_waiting(const Graph& graph, const std::vector<EdgeId>& waiting) {
  std::optional<NodeId> first;
  for (const EdgeId edge : waiting)
    first = std::min(first.value_or(UINT32_MAX), graph.edges[edge].to);
  return first;
}

bool any_will_run(const Graph& graph, const std::vector<EdgeId>& waiting) {
  const std::optional<NodeId> first = first_waiting(graph, waiting);
  return first && graph.nodes[*first].ending != Ending::exit;
}

}  // namespace heddle::cpu
