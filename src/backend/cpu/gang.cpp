#include "backend/cpu/gang.hpp"

#include <algorithm>

#include "base/rounding.hpp"

namespace heddle::cpu {

std::uint32_t Gang::runs_per_row() const {
  return static_cast<std::uint32_t>(divide_up(block.x, run_length));
}

std::uint32_t Gang::count() const {
  const std::uint64_t lanes =
      ignores_rows ? block.count() : std::uint64_t{runs_per_row()} * run_length * block.y * block.z;
  return static_cast<std::uint32_t>(divide_up(lanes, width));
}

bool Gang::is_linear() const {
  return ignores_rows || block.x % run_length == 0 || block.x == block.count();
}

int Gang::threads_per_run() const {
  return ignores_rows ? run_length : std::min(run_length, static_cast<int>(block.x));
}

Lanes Gang::all_lanes() const {
  Lanes lanes = 0;
  for (int run = 0; run < runs(); ++run) lanes |= lanes_of_run(run);
  return lanes;
}

Lanes Gang::lanes_of_run(int run) const {
  return static_cast<Lanes>(host::low_bits(threads_per_run()) << (run * run_length));
}

std::optional<std::uint32_t> Gang::thread_of(std::uint32_t gang, int lane) const {
  std::uint32_t thread = gang * width + lane;
  if (!ignores_rows) {
    const std::uint32_t padded_row = runs_per_row() * run_length;
    if (thread % padded_row >= block.x) return std::nullopt;
    thread = thread / padded_row * block.x + thread % padded_row;
  }
  return thread < block.count() ? std::optional(thread) : std::nullopt;
}

Lanes Gang::lanes_of(std::uint32_t gang) const {
  Lanes lanes = 0;
  for (int lane = 0; lane < width; ++lane)
    lanes |= Lanes{thread_of(gang, lane).has_value()} << lane;
  return lanes;
}

}  // namespace heddle::cpu
