#include "backend/pool.hpp"

#include <algorithm>
#include <bit>

#include "base/rounding.hpp"
#include "heddle/error.hpp"

namespace heddle::backend {
namespace {

constexpr std::size_t most_blocks = 1024;

/// Eight sizes for each power of two, so that at most a ninth of a large block is wasted.
std::size_t size_class(std::size_t bytes) {
  return round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 8, 512));
}

}  // namespace

std::shared_ptr<Memory> Pool::allocate(MemoryKind kind, std::size_t bytes) {
  try {
    return device_.allocate(kind, bytes);
  } catch (const UnavailableError& error) {
    if (error.code() != ErrorCode::out_of_memory || !clear()) throw;
  }
  return device_.allocate(kind, bytes);
}

Pool::Block Pool::take(MemoryKind kind, std::size_t bytes, const std::shared_ptr<Queue>& queue) {
  const std::size_t size = size_class(bytes);
  const auto fits = [&](const Block& block) {
    if (block.bytes != size || block.kind != kind) return false;
    const bool is_ours =
        queue && !block.queue.owner_before(queue) && !queue.owner_before(block.queue);
    return is_ours || block.memory.use_count() == 1;
  };

  std::unique_lock lock(mutex_);
  if (const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(), fits);
      found != blocks_.rend()) {
    // Copied, not moved: dropping the pool's share is what orders this after the last user's.
    Block block = {found->memory, kind, size, queue};
    blocks_.erase(std::next(found).base());
    bytes_ -= size;
    return block;
  }
  if (!capacity_) capacity_ = device_.memory().total_bytes / 4;
  const std::size_t needed = size > capacity_.value_or(0) ? bytes : size;  // too large to be kept
  lock.unlock();
  std::shared_ptr<Memory> memory = allocate(kind, needed);
  return {std::move(memory), kind, needed, queue};
}

void Pool::put(Block block) {
  std::vector<Block> freed;
  const std::scoped_lock lock(mutex_);
  if (block.bytes > capacity_.value_or(0)) return;
  bytes_ += block.bytes;
  blocks_.push_back(std::move(block));
  while (bytes_ > capacity_.value_or(0) || blocks_.size() > most_blocks) {
    bytes_ -= blocks_.front().bytes;
    freed.push_back(std::move(blocks_.front()));
    blocks_.pop_front();
  }
}

bool Pool::clear() {
  std::deque<Block> freed;
  const std::scoped_lock lock(mutex_);
  freed.swap(blocks_);
  bytes_ = 0;
  return !freed.empty();
}

}  // namespace heddle::backend
