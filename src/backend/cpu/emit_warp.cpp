#include "backend/cpu/emit_operation.hpp"
#include "ptx/table.hpp"

namespace heddle::cpu {
namespace {

using host::warp_size;
using ptx::Modifier;
using ptx::Opcode;

/// The gang is exactly one warp.
struct WarpEmitter {
  Emission& out;
  const Operation& operation;
  IrWriter& ir = out.ir;
  GangValues& values = out.values;
  const ptx::Form& form = operation.step->form;
  IrType word = IrType::integer(32);

  [[nodiscard]] LaneShape source(std::size_t i) const { return values.shape(operation.sources[i]); }

  /// From a vector, or from a scalar where the result is uniform.
  void define(std::size_t i, const Ir& value) const {
    if (i >= operation.results.size()) return;
    const ValueId result = operation.results[i];
    if (values.shape(result).is_varying()) return values.define(result, {.vector = value});
    values.define(result, {.bases = {value.type.lanes == 0
                                         ? value
                                         : ir.extract(value, ir.first_bit(values.active()))}});
  }

  /// A lane that is off holds nothing, and PTX lets a shuffle read it.
  [[nodiscard]] Ir shuffled_source() const {
    const bool floating = source(0).floating;
    const Ir vector =
        values.vector(operation.sources[0], floating ? IrType::of(ptx::Type::f32) : word);
    return ir.instruction(vector.type, "freeze " + vector.typed());
  }

  /// The instruction's own meaning, applied to lane numbers, gives the pattern.
  void shuffle_by_constants() const {
    host::WarpExchange pattern{};
    for (int lane = 0; lane < warp_size; ++lane) pattern.sources[0][lane] = lane;
    pattern.sources[1].fill(*source(1).constant);
    pattern.sources[2].fill(*source(2).constant);
    host::exchange_in_warp(form, ~Lanes{0}, pattern);
    define(0, ir.shuffle(shuffled_source(), warp_size,
                         [&](int lane) { return pattern.results[0][lane]; }));
    define(1, IrWriter::series(IrType::integer(1, warp_size),
                               [&](int lane) { return pattern.results[1][lane]; }));
  }

  void shuffle_by_variables() const {
    out.note(*operation.step, SlowKind::gather);
    const Ir lane = IrWriter::series(word.times(warp_size), std::identity{});
    const Ir distance = ir.binary("and", values.vector(operation.sources[1], word), 31);
    const Ir limits = values.vector(operation.sources[2], word);
    const Ir segment = ir.binary("and", ir.binary("lshr", limits, 8), 31);
    const auto in_segment = [&](const Ir& place) {
      return ir.binary("or", ir.binary("and", lane, segment),
                       ir.binary("and", place, ir.binary("xor", segment, 31)));
    };
    const bool is_up = form.has(Modifier::up);
    const Ir from = form.has(Modifier::idx) ? in_segment(distance)
                                            : ir.binary(is_up                      ? "sub"
                                                        : form.has(Modifier::down) ? "add"
                                                                                   : "xor",
                                                        lane, distance);
    const Ir is_valid = ir.compare(is_up ? "sge" : "sle", from, in_segment(limits));

    const Ir vector = shuffled_source();
    const Cell kept = ir.scratch(0, vector.type);
    ir.store(kept, vector);
    const Ir chosen = ir.binary(
        "and", ir.instruction(lane.type, "freeze " + ir.select(is_valid, from, lane).typed()), 31);
    define(0, ir.gather(vector.type, ir.offset(kept.pointer, ir.binary("shl", chosen, 2))));
    define(1, is_valid);
  }

  void broadcast() const {
    define(0,
           ir.extract(shuffled_source(),
                      ir.binary("and", values.base(operation.sources[1], 0, word), warp_size - 1)));
    define(1, IrWriter::constant(IrType::integer(1), 1));
  }

  /// Where all lanes name the same ones.
  [[nodiscard]] Ir members() const {
    return ir.binary("and", values.base(operation.sources[host::member_mask_source], 0, word),
                     values.active());
  }

  void vote() const {
    const Ir ballot = ir.binary("and", values.true_lanes(operation.sources[0]), members());
    const Ir all = ir.compare("eq", ballot, members());
    if (form.has(Modifier::ballot)) return define(0, ballot);
    if (form.has(Modifier::any)) return define(0, ir.compare("ne", ballot, 0));
    define(0, form.has(Modifier::all) ? all : ir.binary("or", all, ir.compare("eq", ballot, 0)));
  }

  void reduce() const {
    using enum Modifier;
    const bool is_signed = form.type() == ptx::Type::s32;
    std::string name(name_of(modifiers_of(form)[1]));
    std::uint64_t neutral = form.has(and_) || form.has(min) ? UINT32_MAX : 0;
    if (form.has(min) || form.has(max)) {
      name.insert(0, is_signed ? "s" : "u");
      if (is_signed) neutral ^= std::uint64_t{1} << 31;
    }
    const Ir each = values.vector(operation.sources[0], word);
    const Ir counted =
        ir.select(values.to_mask(members()), each, IrWriter::constant(each.type, neutral));
    define(0, ir.call(word, "@llvm.vector.reduce." + name + ".v32i32", {counted}));
  }

  void call_meaning() const {
    out.note(*operation.step, SlowKind::call_out);
    const auto row = [&](std::size_t offset, std::size_t i) {
      const std::size_t place =
          offsetof(Services, warp) + offset + i * warp_size * sizeof(host::Bits);
      return Cell{ir.offset(out.services, static_cast<std::int64_t>(place)),
                  IrType::integer(64, warp_size), Memory::frame};
    };
    for (std::size_t i = 0; i < operation.sources.size(); ++i) {
      const IrType type = i == 0 ? IrType::of(source_type(form, 0)) : word;
      ir.store(row(offsetof(host::WarpExchange, sources), i),
               ir.resize(values.vector(operation.sources[i], type), 64));
    }
    out.call_service(offsetof(Services, exchange), std::nullopt,
                     {out.index_of(*operation.step), values.active()});
    for (std::size_t i = 0; i < operation.results.size(); ++i) {
      define(i, ir.resize(ir.load(row(offsetof(host::WarpExchange, results), i)),
                          out.plan.graph.values[operation.results[i]].bits));
    }
  }

  void run() const {
    if (operation.results.empty()) return;  // the lanes are in step already
    const bool is_uniform = !values.shape(operation.results[0]).is_varying();
    if (form.opcode() == Opcode::activemask) return define(0, values.active());
    if (form.opcode() == Opcode::vote && is_uniform) return vote();
    if (form.opcode() == Opcode::redux && is_uniform) return reduce();
    if (form.opcode() != Opcode::shfl) return call_meaning();
    if (is_uniform) return broadcast();
    source(1).constant&& source(2).constant ? shuffle_by_constants() : shuffle_by_variables();
  }
};

}  // namespace

void emit_warp(Emission& out, const Operation& operation) { WarpEmitter{out, operation}.run(); }

}  // namespace heddle::cpu
