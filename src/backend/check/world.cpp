#include "backend/check/world.hpp"

#include <algorithm>

#include "backend/host/heap.hpp"
#include "base/fail.hpp"
#include "base/rounding.hpp"

namespace heddle::check {

bool Moment::follows(Turn earlier) const {
  const auto limit = std::ranges::find(limits, earlier.queue, &Turn::queue);
  return limit == limits.end() || earlier.number <= limit->number;
}

Region::Region(Kind region_kind, std::string region_name, std::uint64_t address, std::uint64_t size,
               std::byte* first_byte, std::uint32_t threads, std::uint64_t copy_stride)
    : kind(region_kind),
      name(std::move(region_name)),
      start(address),
      bytes(size),
      data(first_byte),
      data_stride(copy_stride),
      shadow_stride(threads > 1 ? round_up(size, Shadow::sector_bytes) + Shadow::sector_bytes : 0),
      shadow(shadow_offset(address + size, threads - 1)) {
  if (kind == Kind::host || is_read_only()) shadow.assign(shadow_offset(start), bytes, true);
}

Region& World::add(Region region) {
  auto first = regions_.lower_bound(region.start);
  if (first != regions_.begin() && std::prev(first)->second.holds(region.start, 1)) --first;
  regions_.erase(first,
                 regions_.lower_bound(region.start + std::max<std::uint64_t>(region.bytes, 1)));
  const std::uint64_t start = region.start;
  return regions_.emplace(start, std::move(region)).first->second;
}

void World::borrow(std::uint64_t key, Region region) {
  borrowed_.emplace_back(key, std::move(region));
}

void World::give_back(std::uint64_t key) {
  borrowed_.erase(std::ranges::find_if(borrowed_, [&](auto& one) { return one.first == key; }));
}

void World::free(std::uint64_t start) {
  constexpr std::size_t most_remembered = 65536;
  Region& region = regions_.at(start);
  region.is_freed = true;
  region.shadow = Shadow();
  region.transfers.clear();
  freed_.push_back(start);
  if (freed_.size() <= most_remembered) return;
  const auto oldest = regions_.find(freed_.front());
  if (oldest != regions_.end() && oldest->second.is_freed) regions_.erase(oldest);
  freed_.pop_front();
}

Region* World::region_near(std::uint64_t address) {
  const auto after = regions_.upper_bound(address);
  Region* before = after == regions_.begin() ? nullptr : &std::prev(after)->second;
  if (before != nullptr && before->holds(address, 1)) return before;

  Region* nearest = nullptr;
  std::uint64_t least = std::uint64_t{1} << 20;
  const auto consider = [&](Region& region) {
    std::uint64_t distance = 0;
    if (address < region.start) distance = region.start - address;
    if (address >= region.start + region.bytes)
      distance = address - region.start - region.bytes + 1;
    if (distance >= least) return;
    least = distance;
    nearest = &region;
  };
  for (auto& [key, region] : borrowed_) consider(region);
  if (before != nullptr) consider(*before);
  if (after != regions_.end()) consider(after->second);
  return nearest;
}

std::uint64_t World::allocate_from_heap(std::uint64_t bytes, std::uint64_t alignment) {
  host::Heap& heap = host::Heap::instance();
  if (bytes > host::Heap::bytes) return 0;
  // The margin after each block is also the one before the next.
  constexpr std::uint64_t margin = 64;
  std::uint64_t start = heap.allocate(bytes + margin, alignment);
  for (; start == 0 && !quarantine_.empty(); quarantine_.pop_front()) {
    if (heap.release(quarantine_.front())) start = heap.allocate(bytes + margin, alignment);
  }
  if (start != 0)
    add({Region::Kind::heap, "malloc", start, bytes, reinterpret_cast<std::byte*>(start)});
  return start;
}

void World::free_to_heap(std::uint64_t start) {
  constexpr std::size_t most_quarantined = 4096;
  free(start);
  quarantine_.push_back(start);
  if (quarantine_.size() > most_quarantined && host::Heap::instance().release(quarantine_.front()))
    quarantine_.pop_front();
}

std::uint64_t World::grid_workspace() {
  constexpr std::uint64_t bytes = 64;
  const std::uint64_t start = (workspace_ ? *workspace_ : workspace_.emplace(bytes)).address();
  Region& region = add(
      {Region::Kind::device, "grid_workspace", start, bytes, reinterpret_cast<std::byte*>(start)});
  std::fill_n(region.data, bytes, std::byte{});
  region.shadow.assign(0, bytes, true);
  return start;
}

void World::settle(const Moment& moment) {
  while (!launches_.empty() && launches_.front().turn.number < moment.settled)
    launches_.pop_front();
  if (moment.limits.empty()) releases_.clear();
}

const LaunchRecord& World::add_launch(LaunchRecord launch) {
  if (launch.grid.count() >= (1U << block_bits) - next_block_)
    fail(ErrorCode::limit_exceeded, "'check' cannot run more than 2^29 blocks in one process");
  launch.first_block = next_block_;
  next_block_ += static_cast<std::uint32_t>(launch.grid.count());
  return launches_.emplace_back(std::move(launch));
}

std::uint32_t World::first_unsettled_block() const {
  return launches_.empty() ? next_block_ : launches_.front().first_block;
}

const LaunchRecord& World::launch_of(std::uint32_t block) const {
  return *std::prev(std::ranges::upper_bound(launches_, block, {}, &LaunchRecord::first_block));
}

OriginId World::add_origin(const AnalysedKernel& kernel, std::uint32_t step, Origin origin) {
  const auto [known, is_new] = origin_places_.try_emplace({&kernel, step}, origins_.size());
  // A new kernel may have the address of one that is gone, whose values are still about.
  if (!is_new && origins_[known->second].sources != origin.sources) known->second = origins_.size();
  if (known->second == origins_.size()) origins_.emplace_back();
  origins_[known->second] = std::move(origin);
  return static_cast<OriginId>(2 * (known->second + 1));
}

}  // namespace heddle::check
