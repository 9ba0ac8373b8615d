#include "backend/host/arena.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/rounding.hpp"

namespace heddle::host {
namespace {

[[noreturn]] void fail_to_allocate(std::uint64_t bytes, std::string_view why) {
  fail(ErrorCode::out_of_memory,
       fmt::format("cannot allocate {} bytes on the host: {}", bytes, why));
}

AddressRange reserve(std::uint64_t total_memory) {
  const auto range = reserve_addresses(std::max(std::uint64_t{1} << 40, 4 * total_memory));
  if (!range) {
    fail(ErrorCode::out_of_memory, "there is no address space for the device's memory",
         {.remedy = "Raise 'ulimit -v'."});
  }
  return *range;
}

}  // namespace

Arena& Arena::instance() {
  static auto* const arena = new Arena;  // never destroyed: static buffers may outlive it
  return *arena;
}

Arena::Arena() : total_memory_(host_memory().total_bytes) {
  reservation_ = reserve(total_memory_);
  // Set in from the edges: code checks a base address, which may lie a little outside its buffer.
  free_[interior().start + margin] = interior().size - 2 * margin;
}

AddressRange Arena::interior() const {
  return {reservation_.start + 2 * margin, reservation_.size - 3 * margin};
}

std::pair<AddressRange, AddressRange> Arena::take(std::uint64_t bytes) {
  // Each guard is a mapping of its own, and a process may have only about 65,000 of those.
  constexpr std::uint64_t most_guards = 16384;
  const std::scoped_lock lock(mutex_);
  if (bytes > total_memory_ - std::min(live_bytes_, total_memory_)) {
    fail_to_allocate(bytes, fmt::format("it has {} bytes, of which buffers hold {}", total_memory_,
                                        live_bytes_));
  }
  const std::uint64_t size = round_up(bytes, page_size());
  const std::uint64_t wanted_guard =
      std::min(std::max(size, std::uint64_t{1} << 20), reservation_.size / (2 * most_guards));
  const std::uint64_t extent =
      size + (live_count_ < most_guards ? round_up(wanted_guard, page_size()) : 0);

  // Addresses are used in turn, so that a freed buffer stays inaccessible for long.
  const auto usable_start = [&](const auto& gap) { return std::max(gap.first, cursor_); };
  const auto fits = [&](const auto& gap) {
    return usable_start(gap) + extent <= gap.first + gap.second;
  };
  auto gap = free_.upper_bound(cursor_);
  gap = std::find_if(gap == free_.begin() ? gap : std::prev(gap), free_.end(), fits);
  if (gap == free_.end()) {
    cursor_ = 0;
    gap = std::ranges::find_if(free_, fits);
  }
  if (gap == free_.end()) fail_to_allocate(bytes, "the address space is used up; see 'ulimit -v'");
  const std::uint64_t start = usable_start(*gap);
  if (!commit_pages({start, size})) fail_to_allocate(bytes, "the system refused");

  const auto [gap_start, gap_size] = *gap;
  free_.erase(gap);
  cursor_ = start + extent;
  if (gap_start < start) free_[gap_start] = start - gap_start;
  if (cursor_ < gap_start + gap_size) free_[cursor_] = gap_start + gap_size - cursor_;
  ++live_count_;
  live_bytes_ += size;
  return {{start, size}, {start, extent}};
}

void Arena::give_back(AddressRange pages, AddressRange extent) {
  release_pages(pages);
  const std::scoped_lock lock(mutex_);
  --live_count_;
  live_bytes_ -= pages.size;
  add_free(extent);
}

void Arena::add_free(AddressRange extent) {
  if (const auto after = free_.find(extent.start + extent.size); after != free_.end()) {
    extent.size += after->second;
    free_.erase(after);
  }
  const auto next = free_.upper_bound(extent.start);
  if (next != free_.begin() && std::prev(next)->first + std::prev(next)->second == extent.start) {
    std::prev(next)->second += extent.size;
  } else {
    free_[extent.start] = extent.size;
  }
}

Allocation::Allocation(std::uint64_t bytes, std::uint64_t alignment) {
  const std::uint64_t padding = 2 * Arena::slack + alignment;
  if (bytes > UINT64_MAX - padding) fail_to_allocate(bytes, "no machine has that much");
  std::tie(pages_, extent_) = Arena::instance().take(bytes + padding);
  // At the end of its pages, since more kernels run off the end of a buffer than off its start.
  address_ = (pages_.start + pages_.size - Arena::slack - bytes) / alignment * alignment;
}

Allocation::~Allocation() { Arena::instance().give_back(pages_, extent_); }

}  // namespace heddle::host
