// Moves values into phis and frames. All are read before any is written, since one may be made
// from what another replaces.

#include "backend/cpu/gang_values.hpp"

namespace heddle::cpu {

void GangValues::prepare(Move& move, const Ir& lanes) {
  const Home& home = move.home;
  Held& held = move.held;
  if (home.vector && home.vector->type.lanes == 0) {
    held.vector = true_lanes(move.value);
    if (!move.waiting) return;
    held.vector = ir_.binary("or", ir_.binary("and", *held.vector, lanes),
                             ir_.binary("and", ir_.load(*home.vector), *move.waiting));
    return;
  }
  if (home.vector) {
    held.vector = vector(move.value, home.vector->type.element());
    if (move.waiting)
      held.vector = ir_.select(to_mask(lanes), *held.vector, ir_.load(*home.vector));
    return;
  }

  for (std::size_t run = 0; run < home.bases.size(); ++run) {
    held.bases.push_back(base(move.value, static_cast<int>(run), home.bases[run].type));
  }
  held.deviants = deviants(move.value);
  if (!move.waiting) return;
  // The first lanes to come set the bases. Those that come with others deviate.
  const Ir are_first = ir_.compare("eq", *move.waiting, 0);
  for (std::size_t run = 0; run < home.bases.size(); ++run) {
    const Ir kept = ir_.select(are_first, held.bases[run], ir_.load(home.bases[run]));
    const Ir differs = ir_.compare("ne", kept, held.bases[run]);
    held.deviants = ir_.binary("or", *held.deviants,
                               lanes_of_run_if(differs, move.shape, static_cast<int>(run)));
    held.bases[run] = kept;
  }
  held.deviants = ir_.binary("or", ir_.binary("and", *held.deviants, lanes),
                             ir_.binary("and", ir_.load(*home.deviants), *move.waiting));
}

void GangValues::carry_out(std::vector<Move>& moves, const Ir& lanes) {
  std::vector<const Move*> corrected;
  Ir odd_lanes = lane_set(0);
  for (Move& move : moves) {
    prepare(move, lanes);
    if (!move.home.corrections || move.keeps_corrections || move.held.deviants->constant == 0)
      continue;
    corrected.push_back(&move);
    odd_lanes = ir_.binary("or", odd_lanes, *move.held.deviants);
  }
  odd_lanes = ir_.binary("and", odd_lanes, lanes);
  ir_.when(ir_.compare("ne", odd_lanes, 0), Odds::rare, [&] {
    ir_.for_each_bit(odd_lanes, [&](const Ir& lane) {
      LaneCache cache;
      std::vector<Ir> corrections;
      for (const Move* move : corrected) {
        const Ir exact = exact_in_lane(move->value, move->held.bases[0].type, lane, cache);
        corrections.push_back(
            ir_.binary("sub", exact, in_lane(move->held.bases, move->shape.stride, lane)));
      }
      for (std::size_t i = 0; i < corrected.size(); ++i) {
        ir_.store(ir_.element_of(*corrected[i]->home.corrections, lane), corrections[i]);
      }
    });
  });
  for (const Move& move : moves) store(move.home, move.held);
}

void GangValues::pass_along(const Edge& edge, const Ir& lanes, const std::optional<Ir>& waiting) {
  const std::vector<ValueId>& phis = graph_.nodes[edge.to].phis;
  std::vector<Move> moves;
  for (std::size_t i = 0; i < phis.size(); ++i) {
    const ValueId argument = edge.arguments[i];
    if (shape(phis[i]).constant || argument == phis[i]) continue;
    moves.push_back({.value = argument,
                     .shape = shape(phis[i]),
                     .home = home_of(phis[i]),
                     .keeps_corrections = deviation_root(argument) == phis[i],
                     .waiting = plan_.facts.blends[phis[i]] ? waiting : std::nullopt});
  }
  carry_out(moves, lanes);
}

void GangValues::save(const Stop& stop, const Ir& frame) {
  std::vector<Move> moves;
  for (std::size_t i = 0; i < stop.values.size(); ++i) {
    const Slot& slot = plan_.frame.slots[stop.point][i];
    const auto is_there = [&](ValueId value) {
      const Value& made = graph_.values[value];
      if (made.kind != Value::Kind::saved) return false;
      const Slot& own = plan_.frame.slots[point_][made.index];
      return own.takes_room() && own.offset == slot.offset;
    };
    if (!slot.takes_room() || is_there(stop.values[i])) continue;
    moves.push_back({.value = stop.values[i],
                     .shape = slot.shape,
                     .home = home_in(frame, slot),
                     .keeps_corrections = is_there(deviation_root(stop.values[i]))});
  }
  carry_out(moves, active_);
}

}  // namespace heddle::cpu
