#include "backend/check/transfer.hpp"

#include <cstring>

#include "backend/host/task.hpp"

namespace heddle::check {
namespace {

/// Checks one run of bytes against the launches before it, and gives its region if it has one.
Region* note(const Command& command, const Transfer& transfer, bool is_kept) {
  constexpr std::size_t most_kept = 64;
  World& world = command.world;
  Region* region = world.region_near(transfer.start);
  if (region == nullptr || region->is_freed || !region->holds(transfer.start, transfer.bytes))
    return nullptr;

  std::vector<Transfer>& kept = region->transfers;
  while (!kept.empty() &&
         (kept.size() == most_kept || kept.front().turn.number < command.moment.settled))
    kept.erase(kept.begin());
  if (is_kept) kept.push_back(transfer);
  if (command.moment.limits.empty()) return region;

  const std::uint64_t first = region->shadow_offset(transfer.start);
  region->shadow.for_each_cell(
      first, transfer.bytes, [&](std::uint64_t word, Cell& cell, std::uint32_t bytes) {
        for (const Access& access : region->shadow.accesses_of(cell)) {
          if (access.bytes == 0) return;
          if ((access.bytes & bytes) == 0 || access.block < world.first_unsettled_block()) continue;
          const LaunchRecord& launch = world.launch_of(access.block);
          if (command.moment.follows(launch.turn) || !(transfer.writes || is_write(access.kind())))
            continue;
          command.report.add(FindingKind::race, access.step, launch.first_block, [&] {
            return race_between(site_of(launch, access), site_of(transfer),
                                memory_of(launch, *region, transfer.start + word - first), true);
          });
        }
      });
  return region;
}

void report_results(const Command& command, const std::vector<UndefinedRun>& runs,
                    const Transfer& transfer) {
  for (const UndefinedRun& run : runs) {
    if (!Taint{run.bits, run.origin}.is_computed()) continue;
    command.report.add_use(command.world, run.origin, "reaches the host in a result",
                           [&] { return site_of(transfer); });
  }
}

std::vector<UndefinedRun> undefined_in(Region* region, const Transfer& transfer) {
  if (region == nullptr) return {};
  return region->shadow.undefined_in(region->shadow_offset(transfer.start), transfer.bytes);
}

/// A strided copy is not kept, since there may be millions of runs.
void check_run(const Command& command, std::uint64_t from, std::uint64_t to, std::uint64_t bytes,
               bool is_kept) {
  const Transfer read{command.moment.turn, from, bytes, false};
  Region* source = note(command, read, is_kept);
  Region* target = note(command, {command.moment.turn, to, bytes, true}, is_kept);
  const std::vector<UndefinedRun> runs = undefined_in(source, read);
  if (target == nullptr || target->kind == Region::Kind::host)
    return report_results(command, runs, read);
  target->shadow.assign(target->shadow_offset(to), bytes, true);
  for (UndefinedRun run : runs) {
    run.offset += target->shadow_offset(to) - source->shadow_offset(from);
    target->shadow.assign(run);
  }
}

void check_runs(const Command& command, const backend::Copy& copy, std::size_t axes,
                std::uint64_t from, std::uint64_t to) {
  if (axes == 0) return check_run(command, from, to, copy.run_bytes, copy.axes.empty());
  const backend::Copy::Axis& axis = copy.axes[axes - 1];
  for (std::size_t i = 0; i < axis.extent; ++i)
    check_runs(command, copy, axes - 1, from + i * axis.from_stride, to + i * axis.to_stride);
}

}  // namespace

void run_copy(const Command& command, const backend::Copy& copy) {
  check_runs(command, copy, copy.axes.size(), copy.from.address(), copy.to.address());
  host::make_task(copy)->work();
}

void run_fill(const Command& command, const backend::Fill& fill) {
  const Transfer transfer{command.moment.turn, fill.to.address(), fill.words * fill.word_bytes,
                          true};
  if (Region* region = note(command, transfer, true))
    region->shadow.assign(region->shadow_offset(transfer.start), transfer.bytes, true);
  host::make_task(fill)->work();
}

void run_download(const Command& command, std::span<std::byte> to, std::uint64_t from) {
  const Transfer transfer{command.moment.turn, from, to.size(), false};
  report_results(command, undefined_in(note(command, transfer, false), transfer), transfer);
  std::memmove(to.data(), reinterpret_cast<const void*>(from), to.size());
}

}  // namespace heddle::check
