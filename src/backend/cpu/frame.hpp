#pragma once

// A frame holds the live registers of lanes that have stopped at a point.

#include <cstddef>
#include <vector>

#include "backend/cpu/classify_lanes.hpp"

namespace heddle::cpu {

/// Where and how a frame holds one register.
///
/// A varying value is a vector at `offset`, or a set of lanes if it is a predicate. A strided one
/// has its bases there. If it may deviate, the set of lanes that do is at `deviants`, and what to
/// add for each lane at `corrections`. A constant or undefined value takes no room.
struct Slot {
  host::Register reg;
  LaneShape shape;
  int bits;
  std::uint32_t offset = 0;
  std::uint32_t deviants = 0;
  std::uint32_t corrections = 0;

  bool operator==(const Slot&) const = default;
  [[nodiscard]] int bytes() const { return (bits + 7) / 8; }
  [[nodiscard]] bool takes_room() const {
    return shape.kind != LaneShape::Kind::undefined && !shape.constant;
  }
};

struct FrameLayout {
  std::vector<std::vector<Slot>> slots;  ///< by point, one for each of its registers
  std::uint32_t bytes = 0;
};

constexpr std::size_t frame_alignment = 64;

/// A register keeps its slot from point to point where it can, so that it need not be stored again.
[[nodiscard]] FrameLayout lay_out_frames(const Graph& graph, const LaneFacts& facts,
                                         const Gang& gang);

[[nodiscard]] host::Bits read_lane(const std::byte* frame, const Slot& slot, int lane,
                                   const Gang& gang);

/// Moves `lanes` from one frame into another at the same point, if their strided values agree.
[[nodiscard]] bool merge_frames(std::byte* into, const std::byte* from, Lanes lanes,
                                const std::vector<Slot>& slots, const Gang& gang);

}  // namespace heddle::cpu
