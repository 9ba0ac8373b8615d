#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "backend/backend.hpp"
#include "base/fork.hpp"

namespace heddle::backend {

/// Memory that its user has let go of, kept for the next allocation of that size. Queued commands
/// hold what they use, so a block that only the pool holds is idle.
class Pool {
 public:
  struct Block {
    std::shared_ptr<Memory> memory;
    MemoryKind kind;
    std::size_t bytes;
    std::weak_ptr<Queue> queue;  ///< set where no other can have work that uses it
  };

  /// It keeps up to `capacity` bytes; by default a quarter of the device's memory.
  explicit Pool(Device& device, std::optional<std::size_t> capacity = {})
      : device_(device), capacity_(capacity) {}

  /// New memory of just that size. Empties the pool where that makes room.
  [[nodiscard]] std::shared_ptr<Memory> allocate(MemoryKind kind, std::size_t bytes);
  /// At least `bytes`, which are idle, or will be when `queue` has done its present work.
  [[nodiscard]] Block take(MemoryKind kind, std::size_t bytes, const std::shared_ptr<Queue>& queue);
  /// Frees the oldest blocks past its capacity.
  void put(Block block);
  /// Whether there was anything to let go of.
  bool clear();

 private:
  Device& device_;
  ForkSafeMutex mutex_;       // never held while memory is freed, which may wait for the device
  std::deque<Block> blocks_;  // the oldest first
  std::size_t bytes_ = 0;
  std::optional<std::size_t> capacity_;  // known from the first allocation on
};

}  // namespace heddle::backend
