#pragma once

#include "heddle/dsl/memory.hpp"

namespace heddle {

/// Whose accesses an arrival and a wait put in order.
enum class BarrierScope : std::uint8_t { block, cluster };

/// An `mbarrier`: 8 bytes of shared memory that count arrivals, and the bytes of bulk copies. When
/// all have come, a *phase* is complete and the next begins. Phases have the parities 0, 1, 0, ...
class MemoryBarrier {
 public:
  explicit MemoryBarrier(const Ptr<std::uint64_t>& place)
      : handle_(detail::Unwrap::handle(place)) {}

  /// By one thread, before a barrier. Each phase takes so many arrivals.
  void initialize(detail::In<int> arrivals) const;
  /// Before the memory is used for anything else.
  void invalidate(CallSite site = CallSite::here()) const;

  void arrive(CallSite site = CallSite::here()) const;
  /// Arrives once this thread's earlier `copy_async`s have finished.
  void arrive_after_copies(CallSite site = CallSite::here()) const;
  /// Whether the last phase of that parity is complete. At the start, that of parity 1 is.
  [[nodiscard]] Val<bool> is_complete(detail::In<int> parity) const;

  // From sm_90.

  /// Arrives, and has the phase wait for so many more bytes of bulk copies.
  void arrive_expecting(detail::In<int> bytes) const;
  /// Arrives at the barrier that lies at the same place in the block `rank` of the cluster.
  void arrive_in_block(detail::In<int> rank, BarrierScope scope = BarrierScope::cluster) const;
  /// Waits until `is_complete(parity)`.
  void wait(detail::In<int> parity, BarrierScope scope = BarrierScope::block) const;

 private:
  friend detail::Unwrap;
  detail::Pointer handle_;
};

}  // namespace heddle
