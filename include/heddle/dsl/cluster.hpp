#pragma once

// Clusters: blocks that run at once, and reach each other's shared memory. They need sm_90.

#include "heddle/dsl/memory.hpp"

namespace heddle {

namespace detail {
[[nodiscard]] Value load_remote(const Pointer& pointer, const Source& rank, ptx::Type type);
void store_remote(const Pointer& pointer, const Source& rank, const Source& value);
}  // namespace detail

/// The block's number in its cluster, with x running fastest.
[[nodiscard]] Val<int> cluster_rank(CallSite site = CallSite::here());
/// The number of blocks in the cluster.
[[nodiscard]] Val<int> cluster_blocks(CallSite site = CallSite::here());

/// A `barrier()` for every thread of the cluster; and its two halves.
void cluster_barrier(CallSite site = CallSite::here());
void cluster_arrive(CallSite site = CallSite::here());
void cluster_wait(CallSite site = CallSite::here());

/// What lies at the same place of shared memory in the block `rank`. That block must have started,
/// and must not have exited: put a `cluster_barrier()` before and after.
template <class T>
  requires detail::Summable<std::remove_const_t<T>>
[[nodiscard]] auto load_from_block(const Ptr<T>& pointer, detail::In<int> rank) {
  using Number = std::remove_const_t<T>;
  return Val<Number>(
      detail::load_remote(detail::Unwrap::handle(pointer), rank, detail::traced_type<Number>()));
}

template <detail::Summable T>
void store_to_block(const Ptr<T>& pointer, detail::In<int> rank,
                    std::type_identity_t<detail::In<T>> value) {
  detail::store_remote(detail::Unwrap::handle(pointer), rank, value);
}

}  // namespace heddle
