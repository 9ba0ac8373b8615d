#include "heddle/dsl/cluster.hpp"

#include "dsl/operands.hpp"

namespace heddle {
namespace {

using detail::Tracer;

Val<int> special_value(ptx::Special special, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const detail::Value value = tracer.make_value(ptx::Type::s32);
  tracer.emit("mov.u32", {tracer.in_register(value), special});
  return Val<int>(value);
}

}  // namespace

Val<int> cluster_rank(CallSite site) { return special_value(ptx::Special::cluster_ctarank, site); }

Val<int> cluster_blocks(CallSite site) {
  return special_value(ptx::Special::cluster_nctarank, site);
}

void cluster_arrive(CallSite site) { Tracer::at(site).emit("barrier.cluster.arrive"); }

void cluster_wait(CallSite site) { Tracer::at(site).emit("barrier.cluster.wait"); }

void cluster_barrier(CallSite site) {
  cluster_arrive(site);
  cluster_wait(site);
}

namespace detail {

Value load_remote(const Pointer& pointer, const Source& rank, ptx::Type type) {
  Tracer& tracer = Tracer::at(rank.site);
  const ptx::Address from = remote_address(tracer, pointer, read(tracer, rank));
  const Value value = tracer.make_value(type);
  tracer.emit(typed("ld.shared::cluster", stored_type(type)), {tracer.in_register(value), from});
  return value;
}

void store_remote(const Pointer& pointer, const Source& rank, const Source& value) {
  Tracer& tracer = Tracer::at(rank.site);
  const std::vector<Value> in = read(tracer, {rank, value});
  tracer.emit(typed("st.shared::cluster", stored_type(in[1].type)),
              {remote_address(tracer, pointer, in[0]), tracer.in_register(in[1])});
}

}  // namespace detail
}  // namespace heddle
