#pragma once

#include "backend/check/world.hpp"

namespace heddle::check {

/// Finds the races of one block's accesses.
///
/// A word keeps each access until a later one stands for it. Where all order comes from barriers of
/// whole warps and blocks, two accesses of a kind that are as far apart as any stand for the rest.
class RaceDetector {
 public:
  RaceDetector(const World& world, const Moment& moment, const LaunchRecord& launch,
               const BlockOrder& order)
      : world_(world),
        moment_(moment),
        order_(order),
        first_unsettled_(world.first_unsettled_block()),
        first_own_(launch.first_block),
        keeps_all_(launch.kernel->has_fine_order) {}

  /// Records the access, and gives an earlier one that it races with, or else one of no bytes.
  /// `keeps_value` is for a write of what was there already.
  Access add(Region& region, Cell& cell, const Access& access, bool keeps_value) const;

  /// A quick test of a plain read of a whole word. If it holds, `add` would find and keep nothing.
  [[nodiscard]] bool is_redundant(const Cell& cell, const Access& read) const {
    if (keeps_all_ || cell.overflow != 0) return false;
    const Access* list = cell.accesses.data();
    if (list->kind() != AccessKind::read) {
      if (list->bytes == 0 || !order_.precedes(*list, read.thread())) return false;
      ++list;
    }
    const auto is_peer = [&](const Access& other) {
      return other.bytes == 0xf && other.kind() == AccessKind::read && other.block >= first_own_ &&
             !order_.precedes(other, read.thread());
    };
    return is_peer(list[0]) && is_peer(list[1]) && list[2].bytes == 0 &&
           distance(list[0], read) <= distance(list[0], list[1]);
  }

 private:
  [[nodiscard]] static int distance(const Access& a, const Access& b) {
    if (a.block != b.block) return 2;
    return a.warp != b.warp ? 1 : 0;
  }

  [[nodiscard]] bool precedes(const Access& earlier, const Access& later) const;
  [[nodiscard]] bool is_race(std::span<const Access> from_earlier_on, const Access& later,
                             const Region& region, bool keeps_value) const;

  const World& world_;
  const Moment& moment_;
  const BlockOrder& order_;
  std::uint32_t first_unsettled_;
  std::uint32_t first_own_;
  bool keeps_all_;
};

}  // namespace heddle::check
