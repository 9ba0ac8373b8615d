#include "backend/check/races.hpp"

#include <algorithm>

namespace heddle::check {
namespace {

bool is_volatile(AccessKind kind) {
  return kind == AccessKind::volatile_read || kind == AccessKind::volatile_write;
}

/// Whether whatever would race with `earlier` races with `later` too.
bool stands_for(AccessKind later, AccessKind earlier, bool is_ordered, bool observes) {
  // What follows an update that uses what it read follows the writes before it, as when the thread
  // that draws the last ticket resets the counter.
  if (observes && is_strong(earlier) && is_write(earlier)) return true;
  return is_ordered && (later == earlier || later == AccessKind::write);
}

/// Drops the oldest read but one, or failing that the oldest access.
void make_room(std::span<Access> list) {
  const auto reads = [](const Access& access) { return !is_write(access.kind()); };
  auto victim = std::ranges::find_if(list, reads);
  if (victim == list.end()) victim = list.begin();
  if (const auto next = std::find_if(victim + 1, list.end(), reads); next != list.end())
    victim = next;
  std::copy(victim + 1, list.end(), victim);
}

}  // namespace

inline bool RaceDetector::precedes(const Access& earlier, const Access& later) const {
  if (earlier.block < first_own_ &&
      (moment_.limits.empty() || moment_.follows(world_.launch_of(earlier.block).turn))) {
    return true;
  }
  return order_.precedes(earlier, later.thread());
}

/// The two are not ordered, and one of them writes.
bool RaceDetector::is_race(std::span<const Access> from_earlier_on, const Access& later,
                           const Region& region, bool keeps_value) const {
  const Access& earlier = from_earlier_on.front();
  const AccessKind first = earlier.kind();
  const AccessKind second = later.kind();
  if (first == AccessKind::overwritten) return keeps_value;
  if (keeps_value && is_write(first) && first != AccessKind::update) return false;
  // Cooperative groups' tiles of several warps put only a shuffle or a vote between the lanes'
  // reads
  // of their warp's scratch and its next write. That is a race, but not one that a user can mend.
  const bool is_reserved = region.kind == Region::Kind::shared && region.start < host::window_start;
  if (is_reserved && earlier.warp == later.warp) return false;
  if (is_strong(first) && is_strong(second)) {
    // Old code counts on the lanes of a warp running in step, which they need not.
    return region.kind == Region::Kind::shared && is_volatile(first) && is_volatile(second) &&
           earlier.warp == later.warp && !order_.has_fenced(earlier.thread()) &&
           !order_.has_fenced(later.thread());
  }
  if (!is_strong(first) || !is_write(first)) return true;
  // A strong write precedes whatever follows a strong read that has seen it.
  for (const Access& read : from_earlier_on.subspan(1)) {
    if (read.bytes == 0) break;
    if (is_strong(read.kind()) && !is_write(read.kind()) && (read.bytes & earlier.bytes) != 0 &&
        precedes(read, later)) {
      return false;
    }
  }
  return true;
}

Access RaceDetector::unordered_write(Region& region, Cell& cell, const Access& access) const {
  for (const Access& earlier : region.shadow.accesses_of(cell)) {
    if (earlier.bytes == 0) break;
    if (is_write(earlier.kind()) && !precedes(earlier, access)) return earlier;
  }
  return {};
}

Access RaceDetector::add(Region& region, Cell& cell, const Access& access, bool keeps_value) const {
  std::span<Access> list = region.shadow.accesses_of(cell);
  const AccessKind kind = access.kind();
  const bool observes = kind == AccessKind::update && kernel_.has_used_result[access.step];
  const bool changes_value = kind == AccessKind::write && !keeps_value;
  Access rival{};

  std::array<std::size_t, 2> peers{};
  std::size_t peer_count = 0;
  std::size_t kept = 0;
  std::size_t end = 0;
  for (; end < list.size() && list[end].bytes != 0; ++end) {
    Access& earlier = list[end];

    if (earlier.block < first_unsettled_) continue;
    if ((earlier.bytes & access.bytes) != 0) {
      const bool is_ordered = precedes(earlier, access);
      if (!is_ordered && (is_write(kind) || is_write(earlier.kind())) && rival.bytes == 0 &&
          is_race(list.subspan(end), access, region, keeps_value)) {
        rival = earlier;
      }
      if (changes_value && is_ordered && earlier.kind() == AccessKind::write &&
          earlier.bytes == access.bytes && earlier.block >= first_own_ &&
          (region.is_global() || !order_.precedes_all(earlier))) {
        earlier.kind_number = static_cast<unsigned>(AccessKind::overwritten);
      } else if (earlier.kind() == AccessKind::overwritten
                     ? changes_value && is_ordered
                     : stands_for(kind, earlier.kind(), is_ordered, observes)) {
        const unsigned left = earlier.bytes & ~access.bytes & 0xfU;
        if (left == 0) continue;
        earlier.bytes = left & 0xfU;

      } else if (earlier.kind() == kind && earlier.bytes == access.bytes &&
                 earlier.block >= first_own_ && peer_count < peers.size()) {
        peers[peer_count++] = kept;
      }
    }
    if (kept != end) list[kept] = earlier;
    ++kept;
  }

  if (peer_count == peers.size() && !keeps_all_ && kind != AccessKind::strong_read) {
    const Access& first = list[peers[0]];
    if (distance(first, access) > distance(first, list[peers[1]])) list[peers[1]] = access;
  } else {
    if (kept == list.size() && region.shadow.widen(cell)) list = region.shadow.accesses_of(cell);
    if (kept == list.size()) {
      make_room(list);
      --kept;
    }
    list[kept++] = access;
  }
  for (; kept < end; ++kept) list[kept].bytes = 0;
  return rival;
}

}  // namespace heddle::check
