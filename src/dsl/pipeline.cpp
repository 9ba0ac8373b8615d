#include "heddle/dsl/pipeline.hpp"

#include "dsl/tracer.hpp"
#include "heddle/dsl/async_copy.hpp"
#include "heddle/dsl/cluster.hpp"
#include "heddle/dsl/control.hpp"
#include "heddle/dsl/math.hpp"
#include "heddle/dsl/threads.hpp"
#include "heddle/dsl/warp.hpp"

namespace heddle {

using detail::constant;
using detail::Tracer;

Ring::Ring(int stages, CallSite site) : stages_(stages), stage_(site), parity_(site) {
  Tracer::at(site).check_range(constant(stages), 1, 64, "the number of stages");
}

Val<int> Ring::previous_stage(CallSite site) const {
  const Tracer::KeptLine line(Tracer::at(site));
  return select(stage_ == 0, Val(stages_), stage_) - 1;
}

void Ring::advance(CallSite site) {
  const Tracer::KeptLine line(Tracer::at(site));
  const Val wraps = stage_ == stages_ - 1;
  stage_ = select(wraps, 0, stage_ + 1);
  parity_ = select(wraps, parity_ ^ 1, parity_);
}

Pipeline::Pipeline(const PipelineOptions& options, CallSite site)
    : options_(options),
      ring_(options.stages, site),
      barriers_(shared_array<std::uint64_t>(std::int64_t{2} * options.stages, {.name = "pipeline"},
                                            site)) {
  Tracer& tracer = Tracer::at(site);
  const Tracer::KeptLine line(tracer);
  tracer.check_range(constant(options.consumer_warps), 1, 32, "the number of consumer warps");
  tracer.check_range(constant(options.blocks), 1, 8, "the number of a pipeline's blocks");
  const Index3 thread = thread_index();
  when((thread.x | thread.y | thread.z) == 0, [&] {
    for (int i = 0; i < options.stages; ++i) {
      full(i).initialize(1);
      free(i).initialize(options.consumer_warps * options.blocks);
    }
    if (options.blocks > 1) fence_barrier_initialization();
    fence_async_proxy();
  });
  if (options.blocks > 1) {
    cluster_barrier();
  } else {
    barrier();
  }
}

MemoryBarrier Pipeline::full(const Val<int>& index) const {
  return MemoryBarrier(barriers_ + index);
}

MemoryBarrier Pipeline::free(const Val<int>& index) const {
  return MemoryBarrier(barriers_ + options_.stages + index);
}

MemoryBarrier Pipeline::acquire(detail::In<int> bytes) const {
  const Tracer::KeptLine line(Tracer::at(bytes.site));
  free(stage()).wait(ring_.parity() ^ 1);  // on the first way round, that is complete already
  const MemoryBarrier filled = full(stage());
  filled.arrive_expecting(bytes);
  return filled;
}

void Pipeline::drain(CallSite site) {
  const Tracer::KeptLine line(Tracer::at(site));
  for_range(0, options_.stages, [&](Val<int> /*turn*/) {
    free(stage()).wait(ring_.parity() ^ 1);
    advance();
  });
}

void Pipeline::wait(CallSite site) const {
  const Tracer::KeptLine line(Tracer::at(site));
  full(stage()).wait(ring_.parity());
}

void Pipeline::release_previous(CallSite site) const {
  const Tracer::KeptLine line(Tracer::at(site));
  const MemoryBarrier previous = free(ring_.previous_stage());
  const Val lane = lane_index();
  warp_barrier();
  // The arrival publishes no writes, so it need not pay for the cluster's scope.
  when(lane < options_.blocks, [&] {
    if (options_.blocks == 1) return previous.arrive();
    previous.arrive_in_block(lane, BarrierScope::block);
  });
}

}  // namespace heddle
