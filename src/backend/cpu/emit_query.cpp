#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {
namespace {

using host::BlockContext;
using host::Query;

struct QueryEmitter {
  Emission& out;
  IrWriter& ir = out.ir;
  const Gang& gang = out.plan.gang;
  Dim3 block = gang.block;

  // `place` is a lane's number in the whole block, off lanes included: a scalar or a vector.
  [[nodiscard]] std::uint32_t row_length() const {
    return gang.ignores_rows ? block.x : gang.runs_per_row() * gang.run_length;
  }
  [[nodiscard]] Ir row(const Ir& place) const { return ir.binary("udiv", place, row_length()); }

  [[nodiscard]] Ir thread_index(int axis, const Ir& place) const {
    if (axis == 0)
      return row_length() == static_cast<std::uint32_t>(gang.run_length) && place.type.lanes == 0
                 ? IrWriter::i32(0)
                 : ir.binary("urem", place, row_length());
    if (axis == 1) return ir.binary("urem", row(place), block.y);
    return ir.binary("urem", ir.binary("udiv", row(place), block.y), block.z);
  }

  [[nodiscard]] Ir linear_index(const Ir& place) const {
    if (row_length() == block.x || block.x == block.count()) return place;
    return ir.binary("add", ir.binary("mul", row(place), block.x), thread_index(0, place));
  }

  [[nodiscard]] Ir of_lane(ptx::Special special, const Ir& place) const {
    using enum ptx::Special;
    if (special == warpid) return ir.binary("lshr", linear_index(place), 5);
    Ir lane = ir.binary("and", linear_index(place), 31);
    const auto shifted = [&](std::int64_t bits) {
      return ir.binary("shl", IrWriter::constant(lane.type, bits), lane);
    };
    switch (special) {
      case lanemask_eq: return shifted(1);
      case lanemask_ge: return shifted(-1);
      case lanemask_gt: return shifted(-2);
      case lanemask_lt: return ir.invert(shifted(-1));
      case lanemask_le: return ir.invert(shifted(-2));
      default: return lane;
    }
  }

  [[nodiscard]] Ir of_special(ptx::Special special, const Ir& place) const {
    using enum ptx::Special;
    const IrType word = IrType::integer(32);
    const int axis = static_cast<int>(special) % 3;
    const std::size_t component = axis * sizeof(std::uint32_t);
    if (special <= tid_z) return thread_index(axis, place);
    if (special == ctaid_x && out.block_x) return *out.block_x;
    if (special <= ctaid_z)
      return out.context(offsetof(BlockContext, block_index) + component, word);
    if (special <= nctaid_z) return out.context(offsetof(BlockContext, grid) + component, word);
    if (special < dynamic_smem_size) return of_lane(special, place);
    if (special == dynamic_smem_size)
      return out.context(offsetof(BlockContext, dynamic_shared_bytes), word);
    return ir.resize(out.call_service(offsetof(Services, clock), IrType::integer(64), {}),
                     special == clock ? 32 : 64);
  }

  /// Queries with constant answers never come here.
  [[nodiscard]] Ir answer(const Query& query, const Ir& place) const {
    const IrType address = IrType::integer(64);
    const std::size_t window = static_cast<std::size_t>(query.window) * sizeof(std::uint64_t);
    switch (query.kind) {
      case Query::Kind::window_base:
        return out.context(offsetof(BlockContext, window_base) + window, address);
      case Query::Kind::shared_bytes:
      case Query::Kind::window_size:
        return out.context(offsetof(BlockContext, window_size) + window, address);
      case Query::Kind::globals: return out.context(offsetof(BlockContext, globals), address);
      case Query::Kind::grid_workspace:
        return out.context(offsetof(BlockContext, grid_workspace), address);
      case Query::Kind::launch_number:
        return out.context(offsetof(BlockContext, launch_number), address);
      case Query::Kind::cluster_shape:
        return out.context(
            offsetof(BlockContext, cluster) + query.cluster_axis() * sizeof(std::uint32_t),
            IrType::integer(32));
      case Query::Kind::local_frame:
        return ir.binary("add",
                         ir.binary("mul", linear_index(place), out.plan.graph.code->frame_bytes),
                         host::window_start);
      default: return of_special(query.special, place);
    }
  }
};

}  // namespace

void emit_query(Emission& out, const Operation& operation) {
  IrWriter& ir = out.ir;
  const Gang& gang = out.plan.gang;
  const QueryEmitter emitter{out};
  const LaneShape shape = out.values.shape(operation.results[0]);
  const Ir first_place = ir.binary("mul", out.gang_index, gang.width);
  const Query& query = operation.step->query;
  if (query.kind == Query::Kind::special && query.special > ptx::Special::dynamic_smem_size)
    out.note(*operation.step, SlowKind::call_out);
  Held held;
  if (shape.is_varying()) {
    const Ir lanes = IrWriter::series(IrType::integer(32, gang.width), std::identity{});
    held.vector = emitter.answer(operation.step->query,
                                 ir.binary("add", ir.splat(first_place, gang.width), lanes));
  }
  for (int run = 0; !shape.is_varying() && run < (shape.per_run ? gang.runs() : 1); ++run) {
    const Ir place =
        ir.binary("add", first_place, static_cast<std::uint64_t>(run) * gang.run_length);
    held.bases.push_back(emitter.answer(operation.step->query, place));
  }
  out.values.define(operation.results[0], std::move(held));
}

}  // namespace heddle::cpu
