#pragma once

// What the 32 threads of a warp, its lanes, do together. `members` has a bit for each lane that
// takes part: all of those that have not exited must make the same call with the same `members`.

#include "heddle/dsl/value.hpp"

namespace heddle {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xffff'ffff;

struct ShuffleOptions {
  Val<unsigned> members = all_lanes;
  int width = warp_size;  ///< a power of two: each group of so many lanes shuffles by itself
};

namespace detail {

enum class Shuffle : std::uint8_t { from, up, down, butterfly };

[[nodiscard]] Value shuffle_value(Shuffle kind, const Source& value, const Source& lane,
                                  const ShuffleOptions& options);
[[nodiscard]] Value match_value(bool all, const Source& value, const Val<unsigned>& members);
[[nodiscard]] Value reduce_value(Operation operation, const Source& value,
                                 const Val<unsigned>& members);

template <class A>
concept Reducible = Readable<A> && Integer<TypeOf<A>> && (sizeof(TypeOf<A>) == 4);

template <class A>
Val<TypeOf<A>> shuffled(Shuffle kind, A&& a, const Source& lane, const ShuffleOptions& options) {
  return Val<TypeOf<A>>(
      shuffle_value(kind, source_of(std::forward<A>(a), lane.site), lane, options));
}

template <class A>
Val<TypeOf<A>> reduced(Operation operation, A&& a, const Val<unsigned>& members, CallSite site) {
  return Val<TypeOf<A>>(reduce_value(operation, source_of(std::forward<A>(a), site), members));
}

}  // namespace detail

/// The thread's place in its warp.
[[nodiscard]] Val<int> lane_index(CallSite site = CallSite::here());
/// The lanes that happen to run this together. Lanes on the same path may be missing.
[[nodiscard]] Val<unsigned> active_lanes(CallSite site = CallSite::here());
/// Waits for the members, and makes their stores visible to each other.
void warp_barrier(const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here());

/// The `a` of another member: of `lane`, modulo the width.
template <detail::Traced A>
auto shuffle(A&& a, detail::In<int> lane, const ShuffleOptions& options = {}) {
  return detail::shuffled(detail::Shuffle::from, std::forward<A>(a), lane, options);
}
/// That of the lane `distance` below, from 0 to 31. A lane that has none keeps its own.
template <detail::Traced A>
auto shuffle_up(A&& a, detail::In<int> distance, const ShuffleOptions& options = {}) {
  return detail::shuffled(detail::Shuffle::up, std::forward<A>(a), distance, options);
}
/// Likewise, of the lane `distance` above.
template <detail::Traced A>
auto shuffle_down(A&& a, detail::In<int> distance, const ShuffleOptions& options = {}) {
  return detail::shuffled(detail::Shuffle::down, std::forward<A>(a), distance, options);
}
/// That of the lane `lane_index() ^ bits`, where `bits` is less than the width.
template <detail::Traced A>
auto shuffle_xor(A&& a, detail::In<int> bits, const ShuffleOptions& options = {}) {
  return detail::shuffled(detail::Shuffle::butterfly, std::forward<A>(a), bits, options);
}

/// Whether `condition` holds in any member, in all, or in which.
Val<bool> warp_any(detail::In<bool> condition, const Val<unsigned>& members = all_lanes);
Val<bool> warp_all(detail::In<bool> condition, const Val<unsigned>& members = all_lanes);
Val<unsigned> warp_ballot(detail::In<bool> condition, const Val<unsigned>& members = all_lanes);

/// The members whose `a` has the same bits as this lane's.
template <detail::Traced A>
Val<unsigned> warp_match_any(A&& a, const Val<unsigned>& members = all_lanes,
                             CallSite site = CallSite::here()) {
  return Val<unsigned>(
      detail::match_value(false, detail::source_of(std::forward<A>(a), site), members));
}
/// Whether `a` has the same bits in all members.
template <detail::Traced A>
Val<bool> warp_match_all(A&& a, const Val<unsigned>& members = all_lanes,
                         CallSite site = CallSite::here()) {
  return Val<bool>(detail::match_value(true, detail::source_of(std::forward<A>(a), site), members));
}

// Reductions of the members' 32-bit integers, in one instruction of sm_80.

template <detail::Reducible A>
auto warp_sum(A&& a, const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here()) {
  return detail::reduced(detail::Operation::add, std::forward<A>(a), members, site);
}
template <detail::Reducible A>
auto warp_min(A&& a, const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here()) {
  return detail::reduced(detail::Operation::min, std::forward<A>(a), members, site);
}
template <detail::Reducible A>
auto warp_max(A&& a, const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here()) {
  return detail::reduced(detail::Operation::max, std::forward<A>(a), members, site);
}
template <detail::Reducible A>
auto warp_and(A&& a, const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here()) {
  return detail::reduced(detail::Operation::bit_and, std::forward<A>(a), members, site);
}
template <detail::Reducible A>
auto warp_or(A&& a, const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here()) {
  return detail::reduced(detail::Operation::bit_or, std::forward<A>(a), members, site);
}
template <detail::Reducible A>
auto warp_xor(A&& a, const Val<unsigned>& members = all_lanes, CallSite site = CallSite::here()) {
  return detail::reduced(detail::Operation::bit_xor, std::forward<A>(a), members, site);
}

}  // namespace heddle
