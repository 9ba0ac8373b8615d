#include <fmt/core.h>

#include "dsl/tracer.hpp"
#include "heddle/dsl/atomic.hpp"
#include "heddle/dsl/control.hpp"
#include "heddle/dsl/math.hpp"
#include "heddle/dsl/text.hpp"
#include "heddle/dsl/threads.hpp"
#include "heddle/dsl/warp.hpp"

namespace heddle {
namespace {

using detail::In;
using detail::Tracer;
using detail::Value;
using ptx::Type;

Value vote_in_block(std::string_view form, Type type, const In<bool>& condition) {
  Tracer& tracer = Tracer::at(condition.site);
  return tracer.compute(type, form, {detail::constant(0), read(tracer, condition)});
}

// `bar` would promise that every thread of the block runs this very instruction.
void named_barrier(std::string_view form, const In<int>& number, const In<int>& threads) {
  Tracer& tracer = Tracer::at(number.site);
  const std::vector<Value> in = read(tracer, {number, threads});
  tracer.check_range(in[0], 0, 15, "a barrier's number");
  tracer.check_range(in[1], warp_size, 1024, "a barrier's count of threads");
  if (in[1].is_constant() && in[1].payload % warp_size != 0) {
    tracer.refuse(fmt::format("a barrier cannot wait for {} threads", in[1].payload),
                  "Give a multiple of 32.");
  }
  tracer.emit(form, {tracer.operand(in[0]), tracer.operand(in[1])});
}

Val<bool> is_origin(const Index3& index) { return (index.x | index.y | index.z) == 0; }

}  // namespace

void barrier(CallSite site) { Tracer::at(site).emit("bar.sync", {ptx::Immediate(0)}); }

Val<bool> barrier_any(In<bool> condition) {
  return Val<bool>(vote_in_block("bar.red.or.pred", Type::pred, condition));
}

Val<bool> barrier_all(In<bool> condition) {
  return Val<bool>(vote_in_block("bar.red.and.pred", Type::pred, condition));
}

Val<int> barrier_count(In<bool> condition) {
  return Val<int>(vote_in_block("bar.red.popc.u32", Type::s32, condition));
}

void barrier(In<int> number, In<int> threads) { named_barrier("barrier.sync", number, threads); }

void barrier_arrive(In<int> number, In<int> threads) {
  named_barrier("barrier.arrive", number, threads);
}

// Each cooperative launch has a workspace of its own, which a variable of the module would not be.
// Its second word is the counter that nvcc's kernels use too. The blocks' shares add up to 2³¹, so
// the last one to come flips the top bit and leaves the rest as they were.
void grid_barrier(CallSite site) {
  const Tracer::KeptLine line(Tracer::at(site));
  Var<std::uint64_t> workspace;
  inline_ptx(
      ".reg .b32 low, high; mov.u32 high, %envreg1; mov.u32 low, %envreg2; mov.b64 %0, {low, "
      "high};",
      workspace);
  device_assert(workspace != 0, "grid_barrier() is in a cooperative launch");
  const Ptr<unsigned> counter({detail::Unwrap::handle(workspace), 4, ptx::Space::global});

  barrier();
  when(is_origin(thread_index()), [&] {
    const Index3 grid = grid_size();
    const Val others = cast<unsigned>(grid.x * grid.y * grid.z - 1);
    const Val share = select(is_origin(block_index()), 0x8000'0000u - others, 1);
    const Val before = atomic_add(counter, share, {.order = MemoryOrder::release});
    const auto is_waiting = [&] {
      return cast<int>(atomic_load(counter, {.order = MemoryOrder::acquire}) ^ before) >= 0;
    };
    while_loop(is_waiting, [] {});
  });
  barrier();
}

}  // namespace heddle
