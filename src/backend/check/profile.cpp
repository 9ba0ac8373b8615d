#include "backend/check/profile.hpp"

#include <algorithm>
#include <bit>

#include "backend/check/report.hpp"

namespace heddle::check {
namespace {

/// The different values of `address / unit` among `lanes`.
std::span<const Bits> distinct_units(const Row& addresses, Lanes lanes, Bits unit, Row& room) {
  auto* end = room.begin();
  for (; lanes != 0; lanes &= lanes - 1) *end++ = addresses[std::countr_zero(lanes)] / unit;
  std::sort(room.begin(), end);
  return {room.begin(), std::unique(room.begin(), end)};
}

}  // namespace

void StepCounts::add_global_request(const Row& addresses, Lanes lanes) {
  Row room;
  ++global_requests;
  sectors += distinct_units(addresses, lanes, Shadow::sector_bytes, room).size();
}

void StepCounts::add_shared_request(const Row& addresses, Lanes lanes, int bytes) {
  // The 32 banks give a word each in one pass, so wide accesses go by half or quarter warps. Lanes
  // that want the same word get it together.
  const int unit = std::max(bytes, 4);
  const int in_a_pass = 128 / unit;
  ++shared_requests;
  for (int first = 0; first < host::warp_size; first += in_a_pass) {
    Row room;
    std::array<std::uint64_t, host::warp_size> demands{};
    const auto part = static_cast<Lanes>(lanes & host::low_bits(in_a_pass) << first);
    for (const Bits place : distinct_units(addresses, part, unit, room))
      ++demands[place % in_a_pass];
    conflicts += std::max<std::uint64_t>(std::ranges::max(demands), 1) - 1;
  }
}

std::vector<LineProfile> by_line(const AnalysedKernel& kernel,
                                 const std::vector<StepCounts>& counts) {
  std::map<std::pair<std::string, int>, LineProfile> lines;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const host::Step& step = kernel.code.steps[i];
    const StepCounts& own = counts[i];
    if (own.warps == 0) continue;
    const Location location = kernel.code.location_of(step);
    LineProfile& line = lines[{location.file, location.line}];
    line.location = location;
    if (step.begins_instruction) line.warp_instructions += own.warps;
    if (step.begins_instruction) line.thread_instructions += own.threads;
    if (step.is_own_branch) line.divergent_branches += own.divergences;
    line.global_requests += own.global_requests;
    line.global_sectors += own.sectors;
    line.shared_requests += own.shared_requests;
    line.bank_conflicts += own.conflicts;
  }
  std::vector<LineProfile> profile;
  for (auto& [place, line] : lines) {
    if (line.warp_instructions == 0) continue;
    line.source_text = text_of_line(line.location, *kernel.sources);
    profile.push_back(std::move(line));
  }
  return profile;
}

}  // namespace heddle::check
