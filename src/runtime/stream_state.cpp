#include "runtime/stream_state.hpp"

#include <algorithm>

namespace heddle::detail {

void StreamState::limit_staging(std::size_t bytes) {
  // The host fills one half while the device empties the other.
  constexpr std::size_t half_bytes = std::size_t{32} << 20;
  constexpr std::size_t least_cost = std::size_t{16} << 10;
  if (is_recording()) return;

  std::unique_lock lock(mutex_);
  staged_bytes_ += std::max(bytes, least_cost);
  if (staged_bytes_ < half_bytes) return;
  staged_bytes_ = 0;
  const std::shared_ptr<backend::Event> older = std::exchange(staging_mark_, queue_->record());
  lock.unlock();
  if (older) older->synchronize();
}

}  // namespace heddle::detail
