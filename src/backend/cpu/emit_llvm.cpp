#include "backend/cpu/emit_llvm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {
namespace {

using Ending = Node::Ending;

/// How many turns of loops that poll a gang may take before it lets others run.
constexpr int turns_before_yielding = 64;

const IrType word = IrType::integer(32);

/// One strand's run through a segment.
///
/// A uniform branch is a plain branch. At any other, each side's lanes are added to the set that
/// waits at its node, and the gang goes to the earliest node whose set is not empty.
class StrandEmitter {
 public:
  StrandEmitter(IrWriter& ir, const Plan& plan, PointId point, const Ir& strand, const Ir& gang,
                std::vector<Note>* notes)
      : ir_(ir),
        plan_(plan),
        graph_(plan.graph),
        point_(point),
        strand_(strand),
        start_(ir.leave_gap()),
        frame_(ir.load(field(offsetof(Strand, frame), IrType::pointer()))),
        values_(ir, plan, point, frame_, start_),
        out_{ir, plan, values_, gang, notes},
        entering_(plan.facts.points[point].is_full
                      ? values_.lane_set(plan.gang.all_lanes())
                      : ir.load(field(offsetof(Strand, lanes), values_.set_type()))),
        running_(ir.variable(values_.set_type())),
        stopped_(starting_as(values_.lane_set(0))),
        turns_left_(starting_as(IrWriter::i32(turns_before_yielding))),
        next_point_(starting_as(IrWriter::i32(Verdict::exited))) {}

  /// Gives the strand's next point.
  Ir run(const std::optional<Ir>& block_x) {
    out_.block_x = block_x;
    for (NodeId id = graph_.points[point_].first_node; id <= exit(); ++id) emit_node(id);
    const std::optional<PointId> known = only_next_point();
    Ir next = known ? IrWriter::i32(*known) : ir_.load(next_point_);
    ir_.store(field(offsetof(Strand, point), word), next);
    return next;
  }

 private:
  [[nodiscard]] NodeId exit() const { return graph_.points[point_].end_node - 1; }
  [[nodiscard]] static std::string label_of(NodeId id) { return fmt::format("node{}", id); }
  [[nodiscard]] const NodeLanes& facts(NodeId id) const { return plan_.facts.nodes[id]; }

  /// Where all lanes go from this segment, if there is only one such place.
  [[nodiscard]] std::optional<PointId> only_next_point() const {
    std::set<PointId> places;
    if (!graph_.nodes[exit()].in.empty()) places.insert(Verdict::exited);
    for (NodeId id = graph_.points[point_].first_node; id < exit(); ++id) {
      if (facts(id).may_stop) places.insert(graph_.nodes[id].stop->point);
    }
    return places.size() == 1 ? std::optional(*places.begin()) : std::nullopt;
  }

  Cell field(std::size_t offset, IrType type) {
    return {ir_.offset(strand_, static_cast<std::int64_t>(offset)), type, Memory::frame};
  }

  Cell starting_as(const Ir& value) {
    Cell cell = ir_.variable(value.type);
    ir_.fill(start_, [&] { ir_.store(cell, value); });
    return cell;
  }

  const Cell& waiting_at(NodeId id) {
    if (!waiting_.contains(id)) waiting_.emplace(id, starting_as(values_.lane_set(0)));
    return waiting_.at(id);
  }

  /// The label of the code that runs a node if any lanes wait at it, and else looks further.
  std::string look_at(std::optional<NodeId> id) {
    if (id.value_or(exit()) == exit()) return label_of(exit());
    waiting_at(*id);
    return fmt::format("look{}", *id);
  }

  std::string look_beyond(NodeId id) { return look_at(first_waiting(graph_, facts(id).waiting)); }

  /// The lanes that wait to run more of this segment while `id` runs.
  Ir lanes_waiting_during(NodeId id) {
    std::set<NodeId> places;
    for (const EdgeId edge : facts(id).waiting) places.insert(graph_.edges[edge].to);
    places.erase(exit());
    Ir lanes = values_.lane_set(0);
    for (const NodeId place : places) lanes = ir_.binary("or", lanes, ir_.load(waiting_at(place)));
    return lanes;
  }

  void emit_look(NodeId id) {
    ir_.place(look_at(id));
    const Ir lanes = ir_.load(waiting_at(id));
    ir_.store(waiting_at(id), values_.lane_set(0));
    ir_.store(running_, lanes);
    if (!facts(id).is_converged())
      ir_.branch(ir_.compare("ne", lanes, 0), label_of(id), look_beyond(id));
  }

  void emit_node(NodeId id) {
    if (waiting_.contains(id)) emit_look(id);
    ir_.place(label_of(id));
    if (id == exit()) return;
    const Node& node = graph_.nodes[id];
    values_.begin_node(id, facts(id).is_converged() ? entering_ : ir_.load(running_));
    if (facts(id).may_stop && graph_.points[node.stop->point].is_at_warp_step()) {
      ir_.when(members_are_elsewhere(id), Odds::rare, [&] { stop(id); });
    }
    for (const Operation& operation : node.operations) emit_operation(out_, operation);
    values_.end_operations();

    switch (node.ending) {
      case Ending::branch: return emit_branch(id);
      case Ending::barrier:
      case Ending::pause: return stop(id);
      case Ending::trap:
        return out_.fail(graph_.code->steps[graph_.blocks[*node.block].end_step - 1],
                         Verdict::trapped);
      case Ending::latch: emit_polls(id); [[fallthrough]];
      default: return take(graph_.edges[node.out[0]]);
    }
  }

  /// Whether the node's warp step names lanes that have neither come nor exited.
  Ir members_are_elsewhere(NodeId id) {
    const ValueId masks = graph_.nodes[id].operations.front().sources[host::member_mask_source];
    Ir members;
    if (values_.shape(masks).is_uniform()) {
      members = values_.base(masks, 0, word);
    } else {
      const Ir each = values_.vector(masks, word);
      members = ir_.call(
          word, "@llvm.vector.reduce.or.v32i32",
          {ir_.select(values_.to_mask(values_.active()), each, IrWriter::constant(each.type, 0))});
    }
    const Ir siblings = ir_.load(field(offsetof(Strand, siblings), word));
    const Ir elsewhere =
        ir_.binary("or", ir_.binary("or", lanes_waiting_during(id), ir_.load(stopped_)), siblings);
    return ir_.compare("ne", ir_.binary("and", members, elsewhere), 0);
  }

  void emit_polls(NodeId latch) {
    const Ir flag = out_.context(offsetof(host::BlockContext, stop), IrType::pointer());
    // Not atomic, because LLVM hoists no load past an atomic one.
    const Ir must_stop =
        ir_.instruction(IrType::integer(8), fmt::format("load volatile i8, {}", flag.typed()));
    ir_.when(ir_.compare("ne", must_stop, 0), Odds::rare,
             [&] { ir_.leave(IrWriter::i32(Verdict::stopped)); });
    if (!facts(latch).may_stop) return;
    const Ir turns = ir_.binary("sub", ir_.load(turns_left_), 1);
    ir_.store(turns_left_, turns);
    ir_.when(ir_.compare("eq", turns, 0), Odds::rare, [&] {
      ir_.store(turns_left_, IrWriter::i32(turns_before_yielding));
      stop(latch);
    });
  }

  /// The last lanes to stop keep the strand. Earlier ones get a new one, since the frame is still
  /// in use.
  void stop(NodeId id) {
    const Stop& stop = *graph_.nodes[id].stop;
    const Ir point = IrWriter::i32(stop.point);
    const Ir lanes = ir_.resize(values_.active(), 32);
    const Cell frame = ir_.variable(IrType::pointer());
    ir_.when(
        ir_.compare("ne", lanes_waiting_during(id), 0), Odds::rare,
        [&] {
          ir_.store(frame, out_.call_service(offsetof(Services, fork), IrType::pointer(),
                                             {strand_, point, lanes}));
        },
        [&] {
          ir_.store(frame, frame_);
          ir_.store(next_point_, point);
          if (!facts(id).is_converged()) ir_.store(field(offsetof(Strand, lanes), word), lanes);
        });
    values_.save(stop, ir_.load(frame));
    ir_.store(stopped_, ir_.binary("or", ir_.load(stopped_), values_.active()));
    ir_.jump(look_beyond(id));
  }

  [[nodiscard]] bool may_find_others(const Edge& edge) const {
    return std::ranges::any_of(facts(edge.from).waiting,
                               [&](EdgeId other) { return graph_.edges[other].to == edge.to; });
  }

  void send(const Edge& edge, const Ir& lanes, bool may_be_none) {
    if (edge.to == exit()) return;
    if (!may_find_others(edge)) {
      values_.pass_along(edge, lanes, std::nullopt);
      return ir_.store(waiting_at(edge.to), lanes);
    }
    const Ir others = ir_.load(waiting_at(edge.to));
    const bool tests = may_be_none && !edge.arguments.empty();
    ir_.when(tests ? ir_.compare("ne", lanes, 0) : IrWriter::constant(IrType::integer(1), 1),
             Odds::unknown, [&] { values_.pass_along(edge, lanes, others); });
    ir_.store(waiting_at(edge.to), ir_.binary("or", others, lanes));
  }

  /// All active lanes go one way.
  void take(const Edge& edge) {
    const std::optional<NodeId> earliest = first_waiting(graph_, facts(edge.from).waiting);
    if (earliest && *earliest <= edge.to) {
      send(edge, values_.active(), false);
      return ir_.jump(look_at(earliest));
    }
    values_.pass_along(edge, values_.active(), std::nullopt);
    ir_.store(running_, values_.active());
    ir_.jump(label_of(edge.to));
  }

  void emit_branch(NodeId id) {
    const Node& node = graph_.nodes[id];
    const Edge& yes = graph_.edges[node.out[0]];
    const Edge& no = graph_.edges[node.out[1]];
    if (!facts(id).diverges) {
      const std::string first = ir_.make_label();
      const std::string second = ir_.make_label();
      ir_.branch(values_.base(node.condition, 0, IrType::integer(1)), first, second);
      ir_.place(first);
      take(yes);
      ir_.place(second);
      return take(no);
    }
    const Ir agreeing = values_.true_lanes(node.condition);
    send(yes, ir_.binary("and", values_.active(), agreeing), true);
    send(no, ir_.binary("and", values_.active(), ir_.invert(agreeing)), true);
    ir_.jump(look_at(
        std::min({yes.to, no.to, first_waiting(graph_, facts(id).waiting).value_or(exit())})));
  }

  IrWriter& ir_;
  const Plan& plan_;
  const Graph& graph_;
  PointId point_;
  Ir strand_;
  IrWriter::Gap start_;
  Ir frame_;
  GangValues values_;
  Emission out_;
  Ir entering_;
  Cell running_;
  Cell stopped_;
  Cell turns_left_;
  Cell next_point_;
  std::map<NodeId, Cell> waiting_;
};

/// Calls `body` with the x of each block that runs at once.
Ir for_each_block(IrWriter& ir, const Ir& first, const std::function<Ir(const Ir&)>& body) {
  const Ir context{IrType::pointer(), "%context"};
  const Ir count = ir.load(
      {ir.offset(context, offsetof(host::BlockContext, blocks_at_once)), word, Memory::unchanging});
  const Ir end = ir.binary("add", first, count);
  const Cell next = ir.variable(word);
  ir.store(next, first);
  ir.place("block");
  const Ir x = ir.load(next);
  // So that a failure names its block.
  ir.store_volatile(
      {ir.offset(context, offsetof(host::BlockContext, block_index)), word, Memory::frame}, x);
  Ir result = body(x);
  const Ir following = ir.binary("add", x, 1);
  ir.store(next, following);
  ir.branch(ir.compare("ne", following, end), "block", "row");
  ir.place("row");
  return result;
}

void emit_segment(IrWriter& ir, const Plan& plan, PointId point, std::vector<Note>* notes) {
  ir.begin_function(fmt::format(
      "i32 @{}(ptr dereferenceable({}) %context, ptr dereferenceable({}) %arguments, ptr "
      "%services, ptr %strands, i32 %count)",
      segment_name(point), sizeof(host::BlockContext), plan.graph.code->argument_bytes + 1));
  const Ir strands{IrType::pointer(), "%strands"};
  const Ir end =
      ir.offset(strands, ir.binary("mul", ir.resize({word, "%count"}, 64), sizeof(Strand)));
  const Cell place = ir.variable(IrType::pointer());
  // The strands agree on their next point if these two end up equal.
  const Cell bits_of_any = ir.variable(word);
  const Cell bits_of_all = ir.variable(word);
  ir.store(place, strands);
  ir.store(bits_of_any, IrWriter::i32(0));
  ir.store(bits_of_all, IrWriter::i32(-1));

  std::optional<Ir> first_block;
  if (plan.goes_by_rows) {
    first_block = ir.load(
        {ir.offset({IrType::pointer(), "%context"}, offsetof(host::BlockContext, block_index)),
         word, Memory::frame});
  }

  ir.place("strand");
  const Ir strand = ir.load(place);
  const Ir gang = ir.load({ir.offset(strand, offsetof(Strand, gang)), word, Memory::frame});
  const auto run = [&](const std::optional<Ir>& block_x) {
    return StrandEmitter(ir, plan, point, strand, gang, notes).run(block_x);
  };
  const Ir next = first_block ? for_each_block(ir, *first_block, run) : run(std::nullopt);
  Ir any = next;
  Ir all = next;
  if (!next.constant) {
    ir.store(bits_of_any, any = ir.binary("or", ir.load(bits_of_any), next));
    ir.store(bits_of_all, all = ir.binary("and", ir.load(bits_of_all), next));
  }
  const Ir following = ir.offset(strand, sizeof(Strand));
  ir.store(place, following);
  ir.branch(ir.compare("ne", following, end), "strand", "end");

  ir.place("end");
  ir.leave(ir.select(ir.compare("eq", any, all), any, IrWriter::i32(Verdict::scattered)));
  ir.end_function();
}

}  // namespace

std::string emit_llvm(const Plan& plan, std::span<const PointId> points, std::vector<Note>* notes) {
  IrWriter ir;
  for (const PointId point : points) emit_segment(ir, plan, point, notes);
  return ir.finish();
}

std::string emit_llvm(const Plan& plan) {
  std::vector<PointId> points;
  for (PointId point = 0; point < plan.graph.points.size(); ++point) {
    if (plan.graph.points[point].kind != Point::Kind::hand_over) points.push_back(point);
  }
  return emit_llvm(plan, points, nullptr);
}

}  // namespace heddle::cpu
