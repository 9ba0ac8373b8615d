#include "heddle/dsl/memory_barrier.hpp"

#include "dsl/operands.hpp"
#include "heddle/dsl/control.hpp"

namespace heddle {
namespace {

using detail::In;
using detail::Tracer;
using detail::Value;

/// Of arrivals, and of bytes.
constexpr int max_count = (1 << 20) - 1;

ptx::Address place(Tracer& tracer, const detail::Pointer& barrier) {
  return address_in(tracer, barrier, ptx::Space::shared, 8, "a memory barrier");
}

ptx::Operand count_of(Tracer& tracer, const In<int>& count, int least, std::string_view what) {
  const Value value = read(tracer, count);
  tracer.check_range(value, least, max_count, what);
  return tracer.operand(value);
}

Val<bool> test(Tracer& tracer, std::string_view form, const detail::Pointer& barrier,
               Value parity) {
  tracer.check_range(parity, 0, 1, "a phase's parity");
  const Value done = tracer.make_value(ptx::Type::pred);
  tracer.emit(form, {tracer.in_register(done), place(tracer, barrier), tracer.operand(parity)});
  return Val<bool>(done);
}

}  // namespace

void MemoryBarrier::initialize(In<int> arrivals) const {
  Tracer& tracer = Tracer::at(arrivals.site);
  tracer.emit("mbarrier.init.shared.b64",
              {place(tracer, handle_), count_of(tracer, arrivals, 1, "a count of arrivals")});
}

void MemoryBarrier::invalidate(CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  tracer.emit("mbarrier.inval.shared.b64", {place(tracer, handle_)});
}

void MemoryBarrier::arrive(CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  tracer.emit("mbarrier.arrive.shared.b64",
              {tracer.in_register(tracer.make_value(ptx::Type::u64)), place(tracer, handle_)});
}

void MemoryBarrier::arrive_after_copies(CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  tracer.emit("cp.async.mbarrier.arrive.noinc.shared.b64", {place(tracer, handle_)});
}

Val<bool> MemoryBarrier::is_complete(In<int> parity) const {
  Tracer& tracer = Tracer::at(parity.site);
  return test(tracer, "mbarrier.test_wait.parity.shared.b64", handle_, read(tracer, parity));
}

void MemoryBarrier::arrive_expecting(In<int> bytes) const {
  Tracer& tracer = Tracer::at(bytes.site);
  tracer.emit(
      "mbarrier.arrive.expect_tx.shared.b64",
      {ptx::Sink{}, place(tracer, handle_), count_of(tracer, bytes, 0, "a count of bytes")});
}

void MemoryBarrier::arrive_in_block(In<int> rank, BarrierScope scope) const {
  Tracer& tracer = Tracer::at(rank.site);
  tracer.emit(scope == BarrierScope::cluster ? "mbarrier.arrive.release.cluster.shared::cluster.b64"
                                             : "mbarrier.arrive.shared::cluster.b64",
              {ptx::Sink{}, remote_address(tracer, handle_, read(tracer, rank))});
}

void MemoryBarrier::wait(In<int> parity, BarrierScope scope) const {
  Tracer& tracer = Tracer::at(parity.site);
  const Tracer::KeptLine line(tracer);
  const Value wanted = read(tracer, parity);
  const std::string_view form = scope == BarrierScope::cluster
                                    ? "mbarrier.try_wait.parity.acquire.cluster.shared.b64"
                                    : "mbarrier.try_wait.parity.shared.b64";
  while_loop([&] { return !test(tracer, form, handle_, wanted); }, [] {});
}

}  // namespace heddle
