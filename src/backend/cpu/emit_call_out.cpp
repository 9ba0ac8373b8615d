// Matrix steps and asynchronous steps, which the host does for a whole gang at once.

#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {
namespace {

using host::WarpOperands;

struct CallOut {
  Emission& out;
  const Operation& operation;
  IrWriter& ir = out.ir;
  GangValues& values = out.values;
  int width = out.plan.gang.width;

  [[nodiscard]] Cell cell(std::size_t offset, int bits) const {
    const auto place = static_cast<std::int64_t>(offsetof(Services, operands) + offset);
    return {ir.offset(out.services, place), IrType::integer(bits, width), Memory::frame};
  }
  [[nodiscard]] Cell row(std::size_t index) const {
    return cell(offsetof(WarpOperands, rows) + index * sizeof(WarpOperands::rows[0]), 64);
  }

  void pass_row(std::size_t index) const {
    const host::Source source = operation.step->sources[index];
    if (!source.is_register)
      return ir.store(row(index), IrWriter::constant(row(index).type, source.value));
    const IrType type = IrType::integer(out.plan.graph.code->register_bits[source.reg()]);
    ir.store(row(index), ir.resize(values.vector(operation.sources[index], type), 64));
  }

  void matrix() const {
    const host::MatrixOperation& matrix = *operation.step->matrix;
    const int bits = 32 * matrix.tiles_in_a_register();
    const std::size_t register_bytes = matrix.tiles_in_a_register() * sizeof(host::Tile);
    for (std::size_t i = 0; matrix.piece_count() > 0 && i < host::member_mask_source; ++i)
      pass_row(i);
    for (std::size_t i = 0; i + host::first_fragment_source < operation.sources.size(); ++i) {
      ir.store(
          cell(offsetof(WarpOperands, in) + i * register_bytes, bits),
          values.vector(operation.sources[i + host::first_fragment_source], IrType::integer(bits)));
    }
    out.call_service(offsetof(Services, matrix), std::nullopt,
                     {out.index_of(*operation.step), out.gang_index});
    for (std::size_t i = 0; i < operation.results.size(); ++i) {
      values.define(
          operation.results[i],
          {.vector = ir.load(cell(offsetof(WarpOperands, out) + i * register_bytes, bits))});
    }
  }

  void async() const {
    if (operation.step->only_orders()) return;
    for (std::size_t i = 0; i < operation.sources.size(); ++i) pass_row(i);
    const Ir has_trapped =
        out.call_service(offsetof(Services, async), IrType::integer(32),
                         {out.index_of(*operation.step), ir.resize(values.active(), 32)});
    if (operation.step->trap == host::Trap::bulk_copy) {
      ir.when(ir.compare("ne", has_trapped, 0), Odds::rare,
              [&] { out.fail(*operation.step, Verdict::trapped); });
    }
    if (operation.results.empty()) return;
    const ValueId result = operation.results[0];
    const Ir each = ir.resize(ir.load(row(0)), out.plan.graph.values[result].bits);
    if (values.shape(result).is_varying()) return values.define(result, {.vector = each});
    values.define(result, {.bases = {ir.extract(each, ir.first_bit(values.active()))}});
  }
};

}  // namespace

void emit_call_out(Emission& out, const Operation& operation) {
  const host::Step& step = *operation.step;
  if (step.matrix && has_matrix_code(step))
    return (step.matrix->multiplies() ? emit_matrix_product : emit_matrix_load)(out, operation);
  if (!step.only_orders()) out.note(step, SlowKind::call_out);
  const CallOut call{out, operation};
  step.matrix ? call.matrix() : call.async();
}

}  // namespace heddle::cpu
