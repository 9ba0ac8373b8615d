#pragma once

#include <array>
#include <cstdint>

#include "backend/host/meaning.hpp"

namespace heddle::host {

constexpr int warp_size = 32;

/// A set of the lanes of a warp, or of a gang: bit 0 is the first.
using Lanes = std::uint32_t;

/// The sources and results of one warp instruction, lane by lane.
struct WarpExchange {
  std::array<std::array<Bits, warp_size>, 4> sources;
  std::array<std::array<Bits, warp_size>, 2> results;
};

/// Fills in the results of the `present` lanes, which execute `form` together.
void exchange_in_warp(const ptx::Form& form, Lanes present, WarpExchange& exchange);

/// What `bar.red` gives when `votes` of the `voters` had a true predicate.
[[nodiscard]] Bits barrier_result(const ptx::Form& form, std::uint32_t votes, std::uint32_t voters);

}  // namespace heddle::host
