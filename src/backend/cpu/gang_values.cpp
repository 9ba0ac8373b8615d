#include "backend/cpu/gang_values.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/cpu/emit_arithmetic.hpp"
#include "base/rounding.hpp"

namespace heddle::cpu {
namespace {

// Operations use the lower numbers.
constexpr int patch_scratch = 33;
constexpr int pin_scratch = 34;

}  // namespace

std::vector<std::uint32_t> find_last_uses(const Graph& graph) {
  std::vector<std::uint32_t> last(graph.values.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    for (std::uint32_t i = 0; i < node.operations.size(); ++i) {
      for (const ValueId source : node.operations[i].sources)
        last[source] = std::max(last[source], graph.values[source].node == id ? i : UINT32_MAX);
    }
    if (!node.stop) continue;
    for (const ValueId value : node.stop->values) last[value] = UINT32_MAX;
  }
  for (const Edge& edge : graph.edges) {
    for (const ValueId argument : edge.arguments) last[argument] = UINT32_MAX;
  }
  return last;
}

GangValues::GangValues(IrWriter& ir, const Plan& plan, PointId point, Ir frame,
                       IrWriter::Gap gang_start)
    : ir_(ir),
      plan_(plan),
      graph_(plan.graph),
      gang_(plan.gang),
      point_(point),
      frame_(std::move(frame)),
      gang_start_(gang_start) {}

void GangValues::begin_node(NodeId node, Ir active_lanes) {
  node_ = node;
  unpinned_.clear();
  active_ = std::move(active_lanes);
  if (graph_.nodes[node].loop == node) loop_starts_[node] = ir_.leave_gap();
}

void GangValues::end_operations() { node_ends_[node_] = ir_.leave_gap(); }

Ir GangValues::lanes_of_run_if(const Ir& condition, const LaneShape& shape, int run) {
  return ir_.select(condition,
                    lane_set(shape.per_run ? gang_.lanes_of_run(run) : gang_.all_lanes()),
                    lane_set(0));
}

LaneShape GangValues::shape(ValueId value) const {
  const LaneShape& known = plan_.facts.shapes[value];
  return known.kind == LaneShape::Kind::undefined ? LaneShape::of_constant(0) : known;
}

void GangValues::define(ValueId value, Held held) {
  // Wider integers are mostly addresses, which an access may never need as a vector.
  if (held.vector &&
      (held.vector->type.kind == IrType::Kind::floating || held.vector->type.bits == 32) &&
      held.vector->type.lanes > 1 &&
      graph_.operation_of(value).step->action == host::Action::compute) {
    unpinned_.push_back(value);
  }
  defined_[value] = std::move(held);
}

void GangValues::pin_results(const Operation& operation) {
  const auto now = static_cast<std::uint32_t>(&operation - graph_.nodes[node_].operations.data());
  for (const ValueId value : std::exchange(unpinned_, {})) {
    if (plan_.last_uses[value] <= now) continue;
    const Ir vector = without_idle_end(*defined_.at(value).vector);
    ir_.store_volatile(ir_.scratch(pin_scratch, vector.type), vector);
  }
}

Ir GangValues::without_idle_end(const Ir& vector) {
  constexpr int register_lanes = 8;
  const auto used = static_cast<int>(round_up(std::bit_width(gang_.all_lanes()), register_lanes));
  return ir_.shuffle(vector, std::min(used, gang_.width), std::identity{});
}

IrType GangValues::element_type(const LaneShape& shape, int bits) const {
  const bool floating =
      shape.floating && bits >= 32 && (shape.is_varying() || shape.is_uniform_in_runs());
  return {floating ? IrType::Kind::floating : IrType::Kind::integer, bits};
}

GangValues::Home GangValues::make_home(ValueId value, std::optional<NodeId> loop) {
  const LaneShape own = shape(value);
  const IrType type = element_type(own, graph_.values[value].bits);
  // A skipped node leaves its variables unset. Unless they are forgotten at each turn of the loop,
  // LLVM keeps the last turn's values alive. Lanes may wait inside a loop that has a side entry.
  while (loop && graph_.nodes[*loop].has_side_entry) loop = graph_.nodes[*loop].outer_loop;
  const auto variable = [&](IrType held) {
    Cell cell = ir_.variable(held);
    ir_.fill(loop ? loop_starts_.at(*loop) : gang_start_, [&] { ir_.forget(cell); });
    return cell;
  };
  Home home;
  if (own.is_varying()) {
    home.vector = variable(type.bits == 1 ? set_type() : type.times(gang_.width));
    return home;
  }
  for (int run = 0; run < (own.per_run ? gang_.runs() : 1); ++run)
    home.bases.push_back(variable(type));
  if (own.may_deviate) home.deviants = variable(set_type());
  if (own.may_deviate && graph_.values[value].kind == Value::Kind::phi) {
    home.corrections = ir_.variable(type.times(gang_.width));
  }
  return home;
}

GangValues::Home GangValues::home_in(const Ir& frame, const Slot& slot) {
  const IrType type = element_type(slot.shape, slot.bits);
  const auto cell = [&](std::int64_t offset, IrType held) {
    return Cell{ir_.offset(frame, offset), held, Memory::frame};
  };
  Home home;
  if (slot.shape.is_varying()) {
    home.vector = cell(slot.offset, slot.bits == 1 ? set_type() : type.times(gang_.width));
    return home;
  }
  for (int run = 0; run < (slot.shape.per_run ? gang_.runs() : 1); ++run) {
    home.bases.push_back(cell(slot.offset + run * slot.bytes(), type));
  }
  if (slot.shape.may_deviate) {
    home.deviants = cell(slot.deviants, set_type());
    home.corrections = cell(slot.corrections, type.times(gang_.width));
  }
  return home;
}

GangValues::Home GangValues::home_of(ValueId value) {
  const Value& made = graph_.values[value];
  if (made.kind == Value::Kind::saved)
    return home_in(frame_, plan_.frame.slots[point_][made.index]);
  if (const auto known = homes_.find(value); known != homes_.end()) return known->second;
  const Node& node = graph_.nodes[made.node];
  const bool is_phi = made.kind == Value::Kind::phi;
  const Home& home = homes_[value] =
      make_home(value, is_phi && node.loop == made.node ? node.outer_loop : node.loop);
  if (!is_phi) ir_.fill(node_ends_.at(made.node), [&] { store(home, defined_.at(value)); });
  return home;
}

const Held* GangValues::held_here(ValueId value) const {
  const Value& made = graph_.values[value];
  return made.kind == Value::Kind::result && made.node == node_ ? &defined_.at(value) : nullptr;
}

void GangValues::store(const Home& home, const Held& held) {
  if (home.vector) ir_.store(*home.vector, *held.vector);
  for (std::size_t run = 0; run < home.bases.size(); ++run)
    ir_.store(home.bases[run], held.bases[run]);
  if (home.deviants) ir_.store(*home.deviants, *held.deviants);
}

Ir GangValues::base(ValueId value, int run, IrType type) {
  const LaneShape own = shape(value);
  if (own.constant) return IrWriter::constant(type, *own.constant);
  if (!own.per_run) run = 0;
  const Held* held = held_here(value);
  return ir_.as(held != nullptr ? held->bases[run] : ir_.load(home_of(value).bases[run]), type);
}

bool GangValues::is_held_as_vector(ValueId value) const {
  const Held* held = shape(value).is_varying() ? held_here(value) : nullptr;
  return held != nullptr && held->vector->type.lanes != 0;
}

Ir GangValues::deviants(ValueId value) {
  if (!shape(value).may_deviate) return lane_set(0);
  const Held* held = held_here(value);
  return held != nullptr ? *held->deviants : ir_.load(*home_of(value).deviants);
}

Ir GangValues::vector(ValueId value, IrType type) {
  const LaneShape own = shape(value);
  const IrType whole = type.times(gang_.width);
  if (type.bits == 1 && !own.constant && !is_held_as_vector(value))
    return to_mask(true_lanes(value));
  if (own.is_varying()) {
    const Held* held = held_here(value);
    return ir_.as(held != nullptr ? *held->vector : ir_.load(*home_of(value).vector), whole);
  }
  const IrType computed = own.is_uniform_in_runs() ? type : type.as_integer();
  const int runs = own.per_run ? gang_.runs() : 1;
  std::vector<Ir> parts;
  parts.reserve(runs);
  for (int run = 0; run < runs; ++run)
    parts.push_back(ir_.splat(base(value, run, computed), gang_.width / runs));
  Ir regular = ir_.concatenate(std::move(parts));
  if (own.stride != 0) {
    regular = ir_.binary("add", regular, IrWriter::series(regular.type, [&](int lane) {
                           return static_cast<std::int64_t>(static_cast<host::Bits>(own.stride) *
                                                            (lane % gang_.run_length));
                         }));
  }
  if (!own.may_deviate) return ir_.as(regular, whole);

  const Cell result = ir_.variable(whole);
  ir_.store(result, regular);
  const Ir odd_lanes = ir_.binary("and", deviants(value), active_);
  ir_.when(ir_.compare("ne", odd_lanes, 0), Odds::rare, [&] {
    const Cell patched = ir_.scratch(patch_scratch, regular.type);
    ir_.store(patched, regular);
    ir_.for_each_bit(odd_lanes, [&](const Ir& lane) {
      LaneCache cache;
      ir_.store(ir_.element_of(patched, lane), exact_in_lane(value, computed, lane, cache));
    });
    ir_.store(result, ir_.load(patched));
  });
  return ir_.load(result);
}

Ir GangValues::true_lanes(ValueId predicate) {
  const LaneShape own = shape(predicate);
  if (own.is_varying()) {
    const Held* held = held_here(predicate);
    return ir_.as(held != nullptr ? *held->vector : ir_.load(*home_of(predicate).vector),
                  set_type());
  }
  Ir set = lane_set(0);
  for (int run = 0; run < (own.per_run ? gang_.runs() : 1); ++run) {
    set =
        ir_.binary("or", set, lanes_of_run_if(base(predicate, run, IrType::integer(1)), own, run));
  }
  return set;
}

Ir GangValues::in_lane(const std::vector<Ir>& bases, std::int64_t stride, const Ir& lane) {
  Ir value = bases[0];
  for (std::size_t run = 1; run < bases.size(); ++run) {
    value = ir_.select(ir_.compare("uge", lane, run * gang_.run_length), bases[run], value);
  }
  if (stride == 0) return value;
  const Ir place = ir_.resize(ir_.binary("and", lane, gang_.run_length - 1), value.type.bits);
  return ir_.binary("add", value, ir_.binary("mul", place, stride));
}

Ir GangValues::regular_in_lane(ValueId value, IrType type, const Ir& lane) {
  const LaneShape own = shape(value);
  std::vector<Ir> bases(own.per_run ? gang_.runs() : 1);
  for (std::size_t run = 0; run < bases.size(); ++run)
    bases[run] = base(value, static_cast<int>(run), type);
  return in_lane(bases, own.stride, lane);
}

ValueId GangValues::deviation_root(ValueId value) const {
  while (graph_.values[value].kind == Value::Kind::result) {
    const Operation& operation = graph_.operation_of(value);
    if (operation.step->form.opcode() != ptx::Opcode::add) break;
    const bool first = shape(operation.sources[0]).may_deviate;
    if (first == shape(operation.sources[1]).may_deviate) break;
    value = operation.sources[first ? 0 : 1];
  }
  return value;
}

Ir GangValues::exact_in_lane(ValueId value, IrType type, const Ir& lane, LaneCache& cache) {
  if (!shape(value).may_deviate) return regular_in_lane(value, type, lane);
  if (const auto known = cache.find(value); known != cache.end()) return known->second;
  const ValueId root = deviation_root(value);
  if (root == value && graph_.values[value].kind == Value::Kind::result) {
    const Operation& operation = graph_.operation_of(value);
    std::vector<Ir> sources;
    sources.reserve(operation.sources.size());
    for (std::size_t i = 0; i < operation.sources.size(); ++i) {
      sources.push_back(exact_in_lane(
          operation.sources[i], IrType::of(source_type(operation.step->form, i)), lane, cache));
    }
    return cache[value] = emit_computation(ir_, operation.step->form, sources)->value;
  }
  Ir correction;
  if (root != value) {
    correction = ir_.binary("sub", exact_in_lane(root, type, lane, cache),
                            regular_in_lane(root, type, lane));
  } else {
    const Ir deviates = ir_.resize(ir_.binary("lshr", ir_.resize(deviants(value), 32), lane), 1);
    correction = ir_.select(deviates, ir_.load(ir_.element_of(*home_of(value).corrections, lane)),
                            IrWriter::constant(type, 0));
  }
  return cache[value] = ir_.binary("add", regular_in_lane(value, type, lane), correction);
}

std::function<Ir(const Ir&)> GangValues::lane_reader(ValueId value, IrType type, int scratch) {
  if (!shape(value).is_varying()) {
    return [=, this](const Ir& lane) {
      LaneCache cache;
      return ir_.as(exact_in_lane(value, type.as_integer(), lane, cache), type);
    };
  }
  if (type.bits == 1) {
    const Ir set = ir_.resize(true_lanes(value), 32);
    return [=, this](const Ir& lane) { return ir_.resize(ir_.binary("lshr", set, lane), 1); };
  }
  const Ir used = without_idle_end(vector(value, type));
  const Cell kept = ir_.scratch(scratch, used.type);
  ir_.store(kept, used);
  return [=, this](const Ir& lane) { return ir_.load(ir_.element_of(kept, lane)); };
}

}  // namespace heddle::cpu
