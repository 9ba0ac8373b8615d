#pragma once

#include <cstdint>
#include <vector>

#include "heddle/dim3.hpp"

namespace heddle::host {

/// `barrier.cluster`. Threads are numbered through the blocks, by rank.
class ClusterBarrier {
 public:
  void reset(std::uint64_t threads);
  /// Gives the number of the phase, from 1.
  std::uint32_t arrive(std::uint32_t thread) { return ++arrivals_[thread]; }
  void exit(std::uint32_t thread) { arrivals_[thread] = UINT32_MAX; }
  [[nodiscard]] std::uint32_t phase_of(std::uint32_t thread) const { return arrivals_[thread]; }
  /// Whether all have come to the phase that this thread last came to, or have exited.
  [[nodiscard]] bool lets_pass(std::uint32_t thread);

 private:
  std::vector<std::uint32_t> arrivals_;
  std::uint32_t completed_ = 0;
  std::size_t first_missing_ = 0;  // from the next phase
};

/// How many clusters there are along each axis.
[[nodiscard]] Dim3 clusters_of(Dim3 grid, Dim3 cluster);
/// The index in the grid of a cluster's block.
[[nodiscard]] Dim3 block_of_cluster(Dim3 cluster_index, Dim3 cluster, std::uint32_t rank);

}  // namespace heddle::host
