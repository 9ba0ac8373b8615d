#include <algorithm>

#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {

namespace {

// A hint cannot fault, so it heeds neither the mask nor the confinement. It covers the lines that
// a run's lanes name, and is dropped where those would be many or scattered.
void prefetch(Emission& out, const Operation& operation, std::int64_t ahead, int locality) {
  constexpr std::int64_t line_bytes = 64;
  constexpr std::int64_t widest_stride = 32;
  const LaneShape& address = out.values.shape(operation.sources[0]);
  if (address.is_varying() || address.stride < 0 || address.stride > widest_stride) return;
  const Gang& gang = out.plan.gang;
  const std::int64_t span = std::max<std::int64_t>(address.stride * gang.threads_per_run(), 1);
  for (int run = 0; run < (address.per_run ? gang.runs() : 1); ++run) {
    const Ir base = out.values.base(operation.sources[0], run, IrType::integer(64));
    const Ir pointer = out.ir.cast("inttoptr", base, IrType::pointer());
    for (std::int64_t line = 0; line < span; line += line_bytes) {
      // For reading, as data.
      out.ir.call(std::nullopt, "@llvm.prefetch.p0",
                  {out.ir.offset(pointer, operation.step->offset + ahead + line), IrWriter::i32(0),
                   IrWriter::i32(locality), IrWriter::i32(1)});
    }
  }
}

}  // namespace

void emit_prefetch(Emission& out, const Operation& operation) {
  constexpr int into_second_cache = 2;
  prefetch(out, operation, 0, into_second_cache);
}

// A block of a 2-D grid touches a few lines in each of many rows, which the processor cannot
// follow.
void emit_fetch_ahead(Emission& out, const Operation& operation) {
  constexpr std::int64_t ahead = 512;
  constexpr int into_first_cache = 3;
  if (out.plan.streams.is_continued[out.number_of(*operation.step)] && out.plan.gang.width > 1)
    prefetch(out, operation, ahead, into_first_cache);
}

}  // namespace heddle::cpu
