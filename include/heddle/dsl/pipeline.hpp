#pragma once

#include "heddle/dsl/memory_barrier.hpp"

namespace heddle {

/// A thread's place in a ring of buffers, the *stages*.
class Ring {
 public:
  explicit Ring(int stages, CallSite site = CallSite::here());

  [[nodiscard]] Val<int> stage(CallSite site = CallSite::here()) const { return {stage_, site}; }
  [[nodiscard]] Val<int> previous_stage(CallSite site = CallSite::here()) const;
  /// 0 on the first way round, then 1, 0 and so on.
  [[nodiscard]] Val<int> parity(CallSite site = CallSite::here()) const { return {parity_, site}; }
  void advance(CallSite site = CallSite::here());

 private:
  int stages_;
  Var<int> stage_;
  Var<int> parity_;
};

struct PipelineOptions {
  int stages = 2;
  int consumer_warps = 1;  ///< of each block
  /// The blocks of the cluster, if producers multicast. A stage is then free once all have used it.
  int blocks = 1;
};

/// A ring of stages that one thread fills by bulk copies, while other warps use them. It needs
/// sm_90. Each thread has its own place in the ring.
class Pipeline {
 public:
  /// All threads of the block, or of the cluster, call this, and meet at a barrier.
  explicit Pipeline(const PipelineOptions& options, CallSite site = CallSite::here());

  [[nodiscard]] Val<int> stage(CallSite site = CallSite::here()) const { return ring_.stage(site); }
  void advance(CallSite site = CallSite::here()) { ring_.advance(site); }

  /// The producer waits until the stage is free. The result is to count so many bytes into it.
  [[nodiscard]] MemoryBarrier acquire(detail::In<int> bytes) const;
  /// The producer's last call. It waits until all stages are free, so that its block may exit.
  void drain(CallSite site = CallSite::here());

  /// A consumer waits until the stage is full.
  void wait(CallSite site = CallSite::here()) const;
  /// A whole consumer warp has finished with the stage before this one.
  void release_previous(CallSite site = CallSite::here()) const;

 private:
  [[nodiscard]] MemoryBarrier full(const Val<int>& index) const;
  [[nodiscard]] MemoryBarrier free(const Val<int>& index) const;

  PipelineOptions options_;
  Ring ring_;
  Ptr<std::uint64_t> barriers_;
};

}  // namespace heddle
