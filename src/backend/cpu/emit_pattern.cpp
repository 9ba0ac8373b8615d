// An access to shared memory whose lanes lie in a known pattern: one vector, and a shuffle.

#include <algorithm>

#include "backend/cpu/confine.hpp"

namespace heddle::cpu {

void emit_patterned_access(Emission& out, const Operation& operation, const Pattern& pattern) {
  IrWriter& ir = out.ir;
  const int width = out.plan.gang.width;
  const IrType type = IrType::of(operation.step->element_type());
  Confinement confinement(out, operation, *std::ranges::max_element(pattern.bases));
  // A lane that is on is near the base, so the rest can be read.
  const Cell whole{confinement.pointer(ir.look_up(pattern.bases, out.gang_index)),
                   type.times(pattern.length), Memory::shared};

  if (!operation.results.empty()) {
    const auto place_of = [&](int lane) { return std::max(pattern.places[lane], 0); };
    return out.values.define(operation.results[0],
                             {.vector = ir.shuffle(ir.load(whole), width, place_of)});
  }
  std::vector<int> lanes(pattern.length, -1);
  for (int lane = 0; lane < width; ++lane) {
    if (pattern.places[lane] >= 0) lanes[pattern.places[lane]] = lane;
  }
  const auto lane_at = [&](int place) { return std::max(lanes[place], 0); };
  const Ir data =
      ir.shuffle(out.values.vector(operation.sources[1], type), pattern.length, lane_at);
  Ir mask = ir.spread_bits(out.values.active(), pattern.length, lane_at);
  if (std::ranges::count(lanes, -1) > 0) {
    mask = ir.binary("and", mask, IrWriter::series(mask.type, [&](int place) {
                       return lanes[place] >= 0 ? 1 : 0;
                     }));
  }
  // No other host thread can see a block's own memory.
  ir.store_blended(whole, mask, data);
}

}  // namespace heddle::cpu
