#include <algorithm>

#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {

// A hint cannot fault, so it heeds neither the mask nor the confinement. It covers the lines that
// a run's lanes name, and is dropped where those would be many or scattered.
void emit_prefetch(Emission& out, const Operation& operation) {
  constexpr std::int64_t line_bytes = 64;
  constexpr std::int64_t widest_stride = 16;
  const LaneShape& address = out.values.shape(operation.sources[0]);
  if (address.is_varying() || address.stride < 0 || address.stride > widest_stride) return;
  const Gang& gang = out.plan.gang;
  const std::int64_t span = std::max<std::int64_t>(address.stride * gang.run_length, 1);
  for (int run = 0; run < (address.per_run ? gang.runs() : 1); ++run) {
    const Ir base = out.values.base(operation.sources[0], run, IrType::integer(64));
    const Ir pointer = out.ir.cast("inttoptr", base, IrType::pointer());
    for (std::int64_t line = 0; line < span; line += line_bytes) {
      // For reading, into the second cache, as data.
      out.ir.call(std::nullopt, "@llvm.prefetch.p0",
                  {out.ir.offset(pointer, operation.step->offset + line), IrWriter::i32(0),
                   IrWriter::i32(2), IrWriter::i32(1)});
    }
  }
}

}  // namespace heddle::cpu
