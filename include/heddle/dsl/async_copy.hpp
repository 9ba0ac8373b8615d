#pragma once

// Copies between global and shared memory that go on while the thread does. Until a copy has been
// waited for, its destination may not be used, nor its source written.

#include <optional>

#include "heddle/detail/argument_type.hpp"
#include "heddle/dsl/memory_barrier.hpp"
#include "heddle/dsl/trace.hpp"

namespace heddle {

/// A kernel's parameter for which a launch passes a `TensorMap`.
class MappedTensor {
 public:
  explicit MappedTensor(detail::Value handle) : handle_(handle) {}
  MappedTensor(const MappedTensor&) = default;
  void operator=(const MappedTensor&) = delete;

  /// Fetches the map ahead of its first use.
  void prefetch(CallSite site = CallSite::here()) const;

 private:
  friend detail::Unwrap;
  detail::Value handle_;
};

/// Of a box's first element, in the order of the view's axes. They may lie outside the view.
using Coordinates = std::initializer_list<detail::In<int>>;

struct BulkOptions {
  /// A bit for each block of the cluster that gets the data, and the bytes counted, at the same
  /// places of its shared memory. By default only this block does.
  std::optional<Val<unsigned>> multicast;
};

namespace detail {

template <>
struct Parameter<MappedTensor> {
  using Passed = TensorMap;
  static constexpr ParameterType type{ptx::Type::b8, false, tensor_map_bytes, tensor_map_alignment};
  static MappedTensor from(Value value) { return MappedTensor(value); }
};

void start_copy(const Pointer& to, const Pointer& from, int bytes, const Source& valid_bytes);
void start_bulk_load(const Pointer& to, const Pointer& from, const Source& bytes,
                     const MemoryBarrier& barrier, const BulkOptions& options);
void start_bulk_store(const Pointer& to, const Pointer& from, const Source& bytes);
void start_box_load(const Pointer& to, const MappedTensor& from,
                    std::span<const In<int>> coordinates, const MemoryBarrier& barrier,
                    const BulkOptions& options, CallSite site);
void start_box_store(const MappedTensor& to, std::span<const In<int>> coordinates,
                     const Pointer& from, CallSite site);

}  // namespace detail

// From sm_80.

/// `cp.async`: copies 4, 8 or 16 aligned bytes from global to shared memory. It reads only the
/// first `valid_bytes`, and writes zeros for the rest.
template <int Bytes, class T, detail::MaybeConst<T> U>
  requires(Bytes == 4 || Bytes == 8 || Bytes == 16)
void copy_async(const Ptr<T>& to, const Ptr<U>& from, detail::In<int> valid_bytes = Bytes,
                CallSite site = CallSite::here()) {
  valid_bytes.site = site;
  detail::start_copy(detail::Unwrap::handle(to), detail::Unwrap::handle(from), Bytes, valid_bytes);
}
/// Makes a group of the thread's copies since the last one. It may be empty.
void commit_copies(CallSite site = CallSite::here());
/// Waits for all of the thread's groups but the last `pending`. Other threads then need a barrier.
void wait_for_copies(int pending = 0, CallSite site = CallSite::here());

// From sm_90. One thread starts each of these. Addresses and sizes are multiples of 16 bytes, and
// a box lies at a multiple of 128 in shared memory.

/// From global to shared memory. `barrier` counts the bytes.
template <class T, detail::MaybeConst<T> U>
void load_bulk(const Ptr<T>& to, const Ptr<U>& from, detail::In<int> bytes,
               const MemoryBarrier& barrier, const BulkOptions& options = {}) {
  detail::start_bulk_load(detail::Unwrap::handle(to), detail::Unwrap::handle(from), bytes, barrier,
                          options);
}
/// Likewise for a box. All its bytes count, also those from outside the view.
template <detail::Computable T>
void load_box(const Ptr<T>& to, const MappedTensor& from, Coordinates coordinates,
              const MemoryBarrier& barrier, const BulkOptions& options = {},
              CallSite site = CallSite::here()) {
  detail::start_box_load(detail::Unwrap::handle(to), from, coordinates, barrier, options, site);
}

/// From shared to global memory.
template <class T, detail::MaybeConst<T> U>
void store_bulk(const Ptr<T>& to, const Ptr<U>& from, detail::In<int> bytes) {
  detail::start_bulk_store(detail::Unwrap::handle(to), detail::Unwrap::handle(from), bytes);
}
/// Likewise for a box. What lies outside the view is left out.
template <class T>
void store_box(const MappedTensor& to, Coordinates coordinates, const Ptr<T>& from,
               CallSite site = CallSite::here()) {
  detail::start_box_store(to, coordinates, detail::Unwrap::handle(from), site);
}

/// Makes a group of the thread's bulk stores since the last one.
void commit_stores(CallSite site = CallSite::here());
/// Waits until all of the thread's groups but the last `pending` have been written.
void wait_for_stores(int pending = 0, CallSite site = CallSite::here());
/// Waits only until they have been read, so that their shared memory is free again.
void wait_for_store_sources(int pending = 0, CallSite site = CallSite::here());

/// Goes between a thread's own writes to shared memory and the barrier before a bulk copy or a
/// `wgmma` that uses them.
void fence_async_proxy(CallSite site = CallSite::here());
/// Goes between `MemoryBarrier::initialize` and a `cluster_barrier()`.
void fence_barrier_initialization(CallSite site = CallSite::here());

}  // namespace heddle
