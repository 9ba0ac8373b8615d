#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {
namespace {

using host::Action;
using ptx::Modifier;

/// One host thread runs a whole block, so order within a block only has to be kept from LLVM.
void emit_fence(IrWriter& ir, const host::Step& step, bool is_binding, std::string_view order) {
  const bool crosses_blocks =
      is_binding && !step.form.has(Modifier::cta) && step.window != host::Window::shared;
  ir.line(std::string("  fence ") + (crosses_blocks ? "" : "syncscope(\"singlethread\") ") +
          std::string(order));
}

}  // namespace

Ir Emission::context(std::size_t offset, IrType type) {
  return ir.load(
      {ir.offset(context_pointer, static_cast<std::int64_t>(offset)), type, Memory::unchanging});
}

Ir Emission::call_service(std::size_t offset, std::optional<IrType> result,
                          std::vector<Ir> operands) {
  const Ir function = ir.load(
      {ir.offset(services, static_cast<std::int64_t>(offset)), IrType::pointer(), Memory::frame});
  operands.insert(operands.begin(), services);
  return ir.call(result, function.name, operands);
}

Ir Emission::index_of(const host::Step& step) const {
  return IrWriter::i32(static_cast<std::int64_t>(number_of(step)));
}

void Emission::fail(const host::Step& step, Verdict verdict) {
  ir.store(
      {ir.offset(services, offsetof(Services, failed_step)), IrType::integer(32), Memory::frame},
      index_of(step));
  ir.leave(IrWriter::i32(verdict));
}

void Emission::note(const host::Step& step, SlowKind kind, std::int64_t stride) const {
  const auto index = static_cast<std::uint32_t>(&step - plan.graph.code->steps.data());
  if (notes != nullptr) notes->push_back({index, kind, stride});
}

void emit_operation(Emission& out, const Operation& operation) {
  const host::Step& step = *operation.step;
  if (step.action == Action::fence) return emit_fence(out.ir, step, true, "seq_cst");
  if (step.matrix || step.action == Action::async) return emit_call_out(out, operation);
  if (step.action == Action::prefetch) return emit_prefetch(out, operation);
  if (step.action == Action::warp) return emit_warp(out, operation);
  if (step.action == Action::call) return emit_call(out, operation);
  if (step.action == Action::compute || step.action == Action::query) {
    if (out.values.shape(operation.results[0]).constant) return;
    return step.action == Action::compute ? emit_compute(out, operation)
                                          : emit_query(out, operation);
  }
  const bool keeps_its_place = step.action != Action::atomic && (step.is_ordered() || step.polls());
  if (keeps_its_place) emit_fence(out.ir, step, step.form.has(Modifier::release), "acq_rel");
  emit_access(out, operation);
  if (keeps_its_place) emit_fence(out.ir, step, step.form.has(Modifier::acquire), "acq_rel");
}

}  // namespace heddle::cpu
