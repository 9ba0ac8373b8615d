#include "backend/host/cluster.hpp"

#include "backend/host/block.hpp"

namespace heddle::host {

void ClusterBarrier::reset(std::uint64_t threads) {
  arrivals_.assign(threads, 0);
  completed_ = 0;
  first_missing_ = 0;
}

bool ClusterBarrier::lets_pass(std::uint32_t thread) {
  while (completed_ < arrivals_[thread]) {
    while (first_missing_ < arrivals_.size() && arrivals_[first_missing_] > completed_)
      ++first_missing_;
    if (first_missing_ < arrivals_.size()) return false;
    ++completed_;
    first_missing_ = 0;
  }
  // A wait with no arrival before it waits for its own thread.
  return completed_ > 0;
}

Dim3 clusters_of(Dim3 grid, Dim3 cluster) {
  return {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
}

Dim3 block_of_cluster(Dim3 cluster_index, Dim3 cluster, std::uint32_t rank) {
  const Dim3 place = coordinates_of(rank, cluster);
  return {cluster_index.x * cluster.x + place.x, cluster_index.y * cluster.y + place.y,
          cluster_index.z * cluster.z + place.z};
}

}  // namespace heddle::host
