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
        kernel_(*launch.kernel),
        keeps_all_(launch.kernel->has_fine_order) {}

  /// Records the access, and gives an earlier one that it races with, or else one of no bytes.
  /// `keeps_value` is for a write of what was there already.
  Access add(Region& region, Cell& cell, const Access& access, bool keeps_value) const;

  /// Without recording the access: an earlier write that is not ordered before it, or else one of
  /// no bytes.
  [[nodiscard]] Access unordered_write(Region& region, Cell& cell, const Access& access) const;

  /// A quick test before a plain read of a whole word. It gives a bit for each warp whose reads
  /// race with nothing there, and are stood for by two reads that the cell has; or else 0.
  [[nodiscard]] std::uint32_t warps_covered(const Cell& cell, const Access& read) const {
    if (keeps_all_ || cell.overflow != 0) return 0;
    const Access* list = cell.accesses.data();
    if (list->kind() != AccessKind::read) {
      if (list->bytes == 0 || !order_.precedes_all(*list)) return 0;
      ++list;
    }
    const auto is_peer = [&](const Access& other) {
      return other.bytes == 0xf && other.kind() == AccessKind::read && other.block >= first_own_ &&
             !order_.precedes(other, read.thread());
    };
    if (!is_peer(list[1]) || !is_peer(list[0]) || list[2].bytes != 0) return 0;
    const int apart = distance(list[0], list[1]);
    if (distance(list[0], read) > apart) return 0;
    return apart == 0 ? 1U << read.warp : UINT32_MAX;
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
  const AnalysedKernel& kernel_;
  bool keeps_all_;
};

}  // namespace heddle::check
