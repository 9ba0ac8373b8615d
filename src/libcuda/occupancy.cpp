// How many blocks the GPU that a program is shown keeps resident.

#include <algorithm>

#include "base/rounding.hpp"
#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/module.hpp"

namespace heddle::libcuda {
namespace {

std::size_t processor_shared_bytes() {
  return driver().settings.shared_bytes + reserved_shared_bytes;
}

void check_flags(unsigned flags) {
  require(ends_at(flags, Flag::occupancy_disable_caching_override), "there is no such flag");
}

int blocks_in_device(const Function& function, const LaunchShape& shape) {
  return processors * resident_blocks(function, shape.block.count(), shape.shared_bytes);
}

}  // namespace

int resident_blocks(const Function& function, std::uint64_t threads,
                    std::size_t dynamic_shared_bytes) {
  const KernelAttributes& own = function.loaded.attributes;
  require(threads > 0, "a block has no threads");
  if (threads > own.max_threads_per_block || dynamic_shared_bytes > function.dynamic_shared_limit())
    return 0;
  const std::size_t shared = own.static_shared_bytes + dynamic_shared_bytes + reserved_shared_bytes;
  return static_cast<int>(std::min<std::size_t>(
      {blocks_per_processor, threads_per_processor / round_up(threads, warp_threads),
       processor_shared_bytes() / shared}));
}

void get_occupancy(int* blocks, FunctionHandle handle, int threads, std::size_t shared_bytes) {
  const auto function = function_in(handle, current_context());
  at(blocks) = resident_blocks(*function, std::max(threads, 0), shared_bytes);
}

void get_occupancy_with(int* blocks, FunctionHandle handle, int threads, std::size_t shared_bytes,
                        unsigned flags) {
  check_flags(flags);
  get_occupancy(blocks, handle, threads, shared_bytes);
}

void suggest_block(int* blocks, int* threads, FunctionHandle handle, SharedBytesOfBlock shared_of,
                   std::size_t shared_bytes, int most_threads) {
  const auto function = function_in(handle, current_context());
  require(most_threads >= 0, "the limit is negative");
  const auto own_limit = static_cast<int>(function->loaded.attributes.max_threads_per_block);
  const int limit = most_threads == 0 ? own_limit : std::min(most_threads, own_limit);
  at(blocks) = 0;
  at(threads) = 0;
  for (int size = limit; size > 0; size = (size - 1) / warp_threads * warp_threads) {
    if (shared_of != nullptr) {
      const Unlocked unlocked;  // the program's function may make calls
      shared_bytes = shared_of(size);
    }
    const int resident = processors * resident_blocks(*function, size, shared_bytes);
    if (resident * size <= *blocks * *threads) continue;
    *blocks = resident;
    *threads = size;
  }
}

void suggest_block_with(int* blocks, int* threads, FunctionHandle handle,
                        SharedBytesOfBlock shared_of, std::size_t shared_bytes, int most_threads,
                        unsigned flags) {
  check_flags(flags);
  suggest_block(blocks, threads, handle, shared_of, shared_bytes, most_threads);
}

void get_spare_shared_bytes(std::size_t* bytes, FunctionHandle handle, int blocks, int threads) {
  const auto function = function_in(handle, current_context());
  require(blocks > 0 && blocks <= resident_blocks(*function, std::max(threads, 0), 0),
          "a processor cannot hold so many such blocks");
  const std::size_t taken = reserved_shared_bytes + function->loaded.attributes.static_shared_bytes;
  at(bytes) = std::min(processor_shared_bytes() / blocks - taken, function->dynamic_shared_limit());
}

void get_largest_cluster(int* blocks, FunctionHandle handle, const LaunchConfiguration* launch) {
  constexpr int largest = 8;
  const auto function = function_in(handle, current_context());
  if (!driver().is_hopper_or_later()) refuse(Result::not_supported, "clusters need sm_90");
  const Dim3 required = function->required_cluster();
  at(blocks) = std::min(required == Dim3{} ? largest : static_cast<int>(required.count()),
                        blocks_in_device(*function, shape_of(at(launch), *function)));
}

void count_resident_clusters(int* count, FunctionHandle handle, const LaunchConfiguration* launch) {
  const auto function = function_in(handle, current_context());
  const LaunchShape shape = shape_of(at(launch), *function);
  at(count) = blocks_in_device(*function, shape) / static_cast<int>(shape.cluster.count());
}

}  // namespace heddle::libcuda
