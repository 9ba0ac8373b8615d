#pragma once

// Moves elements between vectors, which have one of each lane, and memory, where each lane's lie
// together. Up to 16 bytes of a lane move at once, and squares of those are transposed.

#include <functional>
#include <optional>
#include <vector>

#include "backend/cpu/ir_writer.hpp"

namespace heddle::cpu {

struct LanePlaces {
  int width;
  IrType type;  ///< of an element
  Memory memory;
  /// Where a lane's first element is; none for a lane that is never on, which lane 0 is not.
  std::function<std::optional<Ir>(int lane)> pointer_of;
};

/// Gives a vector for each of the `count` elements.
[[nodiscard]] std::vector<Ir> load_by_lanes(IrWriter& ir, const LanePlaces& places, int count);

void store_by_lanes(IrWriter& ir, const LanePlaces& places, const std::vector<Ir>& vectors);

}  // namespace heddle::cpu
