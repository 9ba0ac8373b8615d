#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/cpu/emit_arithmetic.hpp"
#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {
namespace {

constexpr int result_scratch = 4;

struct ComputeEmitter {
  Emission& out;
  const Operation& operation;
  IrWriter& ir = out.ir;
  GangValues& values = out.values;
  const Gang& gang = out.plan.gang;
  const ptx::Form& form = operation.step->form;
  ValueId result = operation.results[0];
  int bits = out.plan.graph.values[result].bits;

  [[nodiscard]] IrType type_of_source(std::size_t i) const {
    if (operation.step->action == host::Action::call) return IrType::integer(64);
    return IrType::of(source_type(form, i));
  }

  template <class Read>
  [[nodiscard]] std::vector<Ir> sources(Read read) const {
    std::vector<Ir> in;
    in.reserve(operation.sources.size());
    for (std::size_t i = 0; i < operation.sources.size(); ++i) in.push_back(read(i));
    return in;
  }

  [[nodiscard]] Ir call_meaning(std::vector<Ir> in) const {
    for (Ir& operand : in) operand = ir.resize(operand, 64);
    in.resize(4, IrWriter::i64(0));
    in.insert(in.begin(), out.index_of(*operation.step));
    return out.call_service(offsetof(Services, compute), IrType::integer(64), in);
  }

  /// Whether it is a directed `fma` that its inline form always gets right, as in `expf`.
  [[nodiscard]] bool adds_little_to_a_constant() const {
    if (form.opcode() != ptx::Opcode::fma || form.type() != ptx::Type::f32 ||
        out.plan.graph.values[operation.sources[0]].kind != Value::Kind::result) {
      return false;
    }
    const host::Step& maker = *out.plan.graph.operation_of(operation.sources[0]).step;
    const auto magnitude = [&](std::size_t i) {
      const std::optional<host::Bits> known = values.shape(operation.sources[i]).constant;
      return known ? std::abs(std::bit_cast<float>(static_cast<std::uint32_t>(*known))) : NAN;
    };
    return maker.action == host::Action::compute && maker.form.has(ptx::Modifier::sat) &&
           maker.form.type() == ptx::Type::f32 && 4 * magnitude(1) < magnitude(2) &&
           magnitude(2) >= 1 && magnitude(2) < 0x1p100F;
  }

  /// Inline where that is right, else by `slowly`.
  template <class IsRight, class Slowly>
  [[nodiscard]] Ir compute(const std::vector<Ir>& in, IsRight is_right, Slowly slowly) const {
    const std::optional<Computed> computed = emit_computation(ir, form, in);
    if (!computed) {
      out.note(*operation.step, SlowKind::call_out);
      return slowly();
    }
    if (!computed->is_right || adds_little_to_a_constant()) return computed->value;
    const Cell value = ir.variable(computed->value.type);
    ir.store(value, computed->value);
    ir.when(ir.invert(is_right(*computed->is_right)), Odds::rare, [&] {
      values.pin_results(operation);
      ir.store(value, slowly());
    });
    return ir.load(value);
  }

  /// The lanes of runs in which a source wraps.
  [[nodiscard]] Ir wrapping_lanes(std::size_t source) const {
    const LaneShape shape = values.shape(operation.sources[source]);
    const IrType type = type_of_source(source);
    Ir set = values.lane_set(0);
    if (never_wraps(shape, type.bits, gang)) return set;
    const bool is_signed = kind_of(source_type(form, source)) == ptx::TypeKind::signed_integer;
    const std::int64_t span = shape.stride * (gang.run_length - 1);
    const std::int64_t lowest = is_signed ? -(std::int64_t{1} << (type.bits - 1)) : 0;
    const std::int64_t last_safe =
        (span > 0 ? lowest + static_cast<std::int64_t>(host::low_bits(type.bits)) : lowest) - span;
    const std::string relation = std::string(is_signed ? "s" : "u") + (span > 0 ? "gt" : "lt");
    for (int run = 0; run < (shape.per_run ? gang.runs() : 1); ++run) {
      const Ir wraps =
          ir.compare(relation, values.base(operation.sources[source], run, type), last_safe);
      set = ir.binary("or", set, values.lanes_of_run_if(wraps, shape, run));
    }
    return set;
  }

  /// The lanes of runs in which `min` or `max` does not just give its strided source.
  [[nodiscard]] Ir clamped_lanes(const LaneShape& shape) const {
    const std::size_t index = values.shape(operation.sources[0]).stride != 0 ? 0 : 1;
    const IrType type = type_of_source(0);
    Ir set = wrapping_lanes(index);
    for (int run = 0; run < (shape.per_run ? gang.runs() : 1); ++run) {
      const Ir first = values.base(operation.sources[index], run, type);
      const Ir limit = values.base(operation.sources[1 - index], run, type);
      for (const Ir& end : {first, ir.binary("add", first, shape.stride * (gang.run_length - 1))}) {
        const Ir is_clamped = ir.compare("ne", *emit_integer(ir, form, {end, limit}), end);
        set = ir.binary("or", set, values.lanes_of_run_if(is_clamped, shape, run));
      }
    }
    return set;
  }

  [[nodiscard]] Held strided(const LaneShape& shape) const {
    Held held;
    for (int run = 0; run < (shape.per_run ? gang.runs() : 1); ++run) {
      const std::vector<Ir> in = sources(
          [&](std::size_t i) { return values.base(operation.sources[i], run, type_of_source(i)); });
      held.bases.push_back(
          compute(in, std::identity{}, [&] { return ir.resize(call_meaning(in), bits); }));
    }
    if (!shape.may_deviate) return held;
    const bool clamps = form.opcode() == ptx::Opcode::min || form.opcode() == ptx::Opcode::max;
    held.deviants = clamps ? clamped_lanes(shape) : values.lane_set(0);
    for (std::size_t i = 0; i < operation.sources.size(); ++i) {
      held.deviants = ir.binary("or", *held.deviants, values.deviants(operation.sources[i]));
      if (widens(form) && i < 2) held.deviants = ir.binary("or", *held.deviants, wrapping_lanes(i));
    }
    return held;
  }

  [[nodiscard]] Ir lane_by_lane() const {
    std::vector<std::function<Ir(const Ir&)>> readers;
    readers.reserve(operation.sources.size());
    for (std::size_t i = 0; i < operation.sources.size(); ++i) {
      readers.push_back(
          values.lane_reader(operation.sources[i], type_of_source(i), static_cast<int>(i)));
    }
    const Cell results = ir.scratch(result_scratch, IrType::integer(std::max(bits, 8), gang.width));
    ir.for_each_bit(values.active(), [&](const Ir& lane) {
      const Ir value = call_meaning(sources([&](std::size_t i) { return readers[i](lane); }));
      ir.store(ir.element_of(results, lane), ir.resize(value, results.type.bits));
    });
    return ir.resize(ir.load(results), bits);
  }

  /// `index < limit` and its kin are true in the first lanes of each run, in the last, or in one.
  [[nodiscard]] std::optional<Ir> compare_with_scalars() const {
    if (form.opcode() != ptx::Opcode::setp || kind_of(form.type()) == ptx::TypeKind::floating ||
        bits_of(form.type()) > 32)
      return std::nullopt;
    const std::string relation = integer_relation(form);
    const bool index_is_first = values.shape(operation.sources[0]).stride != 0;
    const ValueId index = operation.sources[index_is_first ? 0 : 1];
    const ValueId limit = operation.sources[index_is_first ? 1 : 0];
    const LaneShape shape = values.shape(index);
    const IrType type = type_of_source(0);
    if (shape.stride != 1 || shape.may_deviate || !never_wraps(shape, type.bits, gang) ||
        !values.shape(limit).is_uniform_in_runs()) {
      return std::nullopt;
    }
    const bool is_equality = relation.size() == 2;
    const bool true_below = is_equality ? relation == "eq" : (relation[1] == 'l') == index_is_first;
    const bool limit_is_below = !is_equality && (relation[2] == 'e') == true_below;
    const bool per_run = shape.per_run || values.shape(limit).per_run;
    Ir set = IrWriter::i64(0);
    for (int run = 0; run < gang.runs(); ++run) {
      const auto wide = [&](ValueId value) {
        return ir.resize(values.base(value, per_run ? run : 0, type), 64, relation[0] == 's');
      };
      const Ir below =
          ir.binary("add", ir.binary("sub", wide(limit), wide(index)), limit_is_below ? 1 : 0);
      // A distance below zero, or of a run or more, leaves no lane equal.
      const Ir count = is_equality
                           ? ir.intrinsic("umin", {below, IrWriter::i64(gang.run_length)})
                           : ir.intrinsic("smin", {ir.intrinsic("smax", {below, IrWriter::i64(0)}),
                                                   IrWriter::i64(gang.run_length)});
      const Ir first_lanes = is_equality
                                 ? ir.binary("and", ir.binary("shl", IrWriter::i64(1), count),
                                             host::low_bits(gang.run_length))
                                 : ir.invert(ir.binary("shl", IrWriter::i64(-1), count));
      set = ir.binary(
          "or", set,
          ir.binary("shl", first_lanes, static_cast<std::uint64_t>(run) * gang.run_length));
    }
    set = ir.resize(set, gang.width);
    return true_below ? set : ir.invert(set);
  }

  [[nodiscard]] Ir varying() const {
    if (const auto known = out.plan.known.true_lanes.find(operation.step);
        known != out.plan.known.true_lanes.end())
      return ir.resize(ir.look_up(known->second, out.gang_index), gang.width);
    if (const std::optional<Ir> set = compare_with_scalars()) return *set;
    const auto is_vector = [&](ValueId value) { return values.is_held_as_vector(value); };
    if (form.type() == ptx::Type::pred && !std::ranges::all_of(operation.sources, is_vector)) {
      return *emit_integer(ir, form, sources([&](std::size_t i) {
                             return values.true_lanes(operation.sources[i]);
                           }));
    }
    const auto all_active_are = [&](const Ir& right) {
      return ir.compare(
          "eq", ir.binary("and", ir.invert(ir.as(right, values.set_type())), values.active()), 0);
    };
    return compute(sources([&](std::size_t i) {
                     return values.vector(operation.sources[i], type_of_source(i));
                   }),
                   all_active_are, [&] { return lane_by_lane(); });
  }

  void run() const {
    const LaneShape shape = values.shape(result);
    values.define(result, shape.is_varying() ? Held{.vector = varying()} : strided(shape));
  }
};

}  // namespace

void emit_compute(Emission& out, const Operation& operation) {
  ComputeEmitter{out, operation}.run();
}

void emit_call(Emission& out, const Operation& operation) {
  if (operation.step->callee != host::LibraryCall::note_assertion)  // which only a failure reaches
    out.note(*operation.step, SlowKind::call_out);
  out.values.define(operation.results[0],
                    {.vector = ComputeEmitter{out, operation}.lane_by_lane()});
}

}  // namespace heddle::cpu
