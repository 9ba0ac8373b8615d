#include "backend/host/heap.hpp"

#include <algorithm>
#include <bit>

#include "base/rounding.hpp"

namespace heddle::host {

Heap& Heap::instance() {
  static auto* const heap = new Heap;  // never destroyed, like the arena
  return *heap;
}

Heap::Heap() { add_gap(memory_.address(), bytes); }

void Heap::add_gap(std::uint64_t start, std::uint64_t size) {
  gaps_[start] = size;
  gaps_by_size_.emplace(size, start);
}

std::uint64_t Heap::remove_gap(std::map<std::uint64_t, std::uint64_t>::iterator gap) {
  const auto [start, size] = *gap;
  gaps_.erase(gap);
  gaps_by_size_.erase({size, start});
  return size;
}

std::uint64_t Heap::allocate(std::uint64_t size, std::uint64_t alignment) {
  constexpr std::uint64_t unit = 16;
  if (size > bytes || alignment > bytes) return 0;
  size = round_up(std::max<std::uint64_t>(size, 1), unit);
  alignment = std::bit_ceil(std::max(alignment, unit));
  const std::scoped_lock lock(mutex_);
  const auto best = gaps_by_size_.lower_bound({size + alignment - unit, 0});
  if (best == gaps_by_size_.end()) return 0;
  const std::uint64_t first = best->second;
  const std::uint64_t end = first + remove_gap(gaps_.find(first));
  const std::uint64_t start = round_up(first, alignment);
  if (first < start) add_gap(first, start - first);
  if (start + size < end) add_gap(start + size, end - start - size);
  sizes_[start] = size;
  return start;
}

bool Heap::release(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto entry = sizes_.extract(address);
  if (entry.empty()) return false;
  std::uint64_t size = entry.mapped();
  if (const auto after = gaps_.find(address + size); after != gaps_.end())
    size += remove_gap(after);
  if (auto before = gaps_.lower_bound(address); before != gaps_.begin()) {
    --before;
    if (before->first + before->second == address) {
      address = before->first;
      size += remove_gap(before);
    }
  }
  add_gap(address, size);
  return true;
}

}  // namespace heddle::host
