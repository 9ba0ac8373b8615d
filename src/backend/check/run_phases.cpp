// Barriers that go by phases, in shared memory and of a cluster, and what a block's end cuts short.

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "backend/check/launch_run.hpp"
#include "backend/host/mbarrier.hpp"

namespace heddle::check {
namespace {

using host::Mbarrier;
using host::Step;
using host::Window;
using ptx::Modifier;

constexpr int mbarrier_bytes = sizeof(Mbarrier);

Mbarrier read_mbarrier(const std::byte* data) {
  Mbarrier barrier{};
  std::memcpy(&barrier, data, sizeof barrier);
  return barrier;
}

/// `released` belongs to the phase that the barrier had before.
void write_mbarrier(std::byte* data, Mbarrier barrier, Phases& phases, const Knowledge& released) {
  phases.current.join(released);
  if (barrier.phase != read_mbarrier(data).phase) phases.ended = phases.current;
  std::memcpy(data, &barrier, sizeof barrier);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

ResidentBlock* LaunchRun::owner_of(Bits address) const {
  const Bits tag = (address & UINT32_MAX) >> host::block_tag_shift;
  if (tag == 0) return block_;
  return block_->cluster && tag <= block_->cluster->blocks.size() ? block_->cluster->blocks[tag - 1]
                                                                  : nullptr;
}

void LaunchRun::note_lodger(Bits address, const Spot& spot, const Access& access) {
  if (spot.region->kind != Region::Kind::shared) return;
  ResidentBlock* owner = owner_of(address);
  if (owner != block_ || access.is_asynchronous())
    owner->lodgers[{access.step, access.block, access.warp}] = {access, spot.region, spot.address};
}

void LaunchRun::report_lodgers() {
  for (const auto& entry : block_->lodgers) {
    const Lodger& lodger = entry.second;
    bool is_over = false;
    for (std::uint32_t thread = 0; thread < launch_.block.count() && !is_over; ++thread)
      is_over = block_->order.precedes(lodger.access, thread);
    if (is_over) continue;
    report_.add(FindingKind::use_after_free, lodger.access.step, 1, [&] {
      Finding finding;
      finding.site = site_of(record_, lodger.access);
      finding.memory = memory_of(record_, *lodger.region, lodger.address);
      finding.message =
          fmt::format("{} at {}, whose block may end first: it does not wait for this",
                      finding.site.action, to_string(*finding.memory));
      return finding;
    });
  }
}

std::optional<LaunchRun::Spot> LaunchRun::find_mbarrier(Bits address, const Access& access) {
  Region* hint = nullptr;
  const std::optional<Spot> spot = locate(
      access.step, access.thread(),
      {Window::shared, address, mbarrier_bytes, mbarrier_bytes, is_write(access.kind())}, hint);
  if (!spot) return spot;
  if (const Access rival = races_->unordered_write(*spot->region, *spot->cells, access);
      rival.bytes != 0)
    report_race(*spot, access, rival);
  if (!owner_of(address)->phases.contains(spot->address)) {
    report_misuse(access.step, access.thread(),
                  fmt::format("no 'mbarrier.init' has made a barrier at {}",
                              to_string(memory_of(record_, *spot->region, spot->address))));
    return std::nullopt;
  }
  return spot;
}

void LaunchRun::count_bytes(Bits address, std::uint64_t bytes, const Access& copy) {
  const std::optional<Spot> spot = find_mbarrier(address, copy);
  if (!spot) return;
  Mbarrier barrier = read_mbarrier(spot->data);
  barrier.receive(bytes);
  write_mbarrier(spot->data, barrier, owner_of(address)->phases[spot->address],
                 BlockOrder::end_of(copy));
  ++changes_;
}

void LaunchRun::change_mbarrier(Warp& warp, std::uint32_t index, int lane) {
  const Step& step = steps_[index];
  const ptx::Form& form = step.form;
  const std::uint32_t thread = warp.thread(lane);
  const Bits address = row_of(warp, step.sources[0])[lane];
  const Bits operand = row_of(warp, step.sources[1])[lane];
  const bool begins = form.has(Modifier::initialise);
  if (!step.results.empty()) warp.set(step.results[0], lane, 0);
  Access access = access_by(warp, lane, index, AccessKind::write);
  Region* hint = nullptr;
  const std::optional<Spot> spot =
      begins ? locate(index, thread,
                      {Window::shared, address, mbarrier_bytes, mbarrier_bytes, true}, hint)
             : find_mbarrier(address, access);
  if (!spot) return;
  ++changes_;
  auto& phases = owner_of(address)->phases;
  Mbarrier barrier = read_mbarrier(spot->data);
  if (begins || form.has(Modifier::inval)) {
    if (begins && (operand == 0 || operand >> Mbarrier::count_bits != 0))
      report_misuse(index, thread, fmt::format("an mbarrier cannot expect {} arrivals", operand));
    barrier.apply(form, operand);
    Parcel parcel;
    std::memcpy(parcel.data.data(), &barrier, sizeof barrier);
    write_parcel(*spot, mbarrier_bytes, parcel, access);
    phases.erase(spot->address);
    if (begins) phases.try_emplace(spot->address);
    return;
  }

  const Mbarrier before = barrier;
  const Bits arrivals = host::arrivals_of(form, operand);
  if (arrivals > before.pending) {
    return report_misuse(
        index, thread,
        fmt::format("makes {} at an mbarrier whose phase lacks {}",
                    counted(static_cast<std::int64_t>(arrivals), "arrival"), Bits{before.pending}));
  }
  const Bits state = barrier.apply(form, operand);
  if (form.has(Modifier::no_complete) && barrier.phase != before.phase)
    report_misuse(index, thread, "an arrival with '.noComplete' ends the phase");
  if (!step.results.empty()) warp.set(step.results[0], lane, state);

  BlockOrder& order = block_->order;
  Knowledge released;
  if (arrivals != 0 || form.has(Modifier::complete_tx)) released = order.released_by(form, thread);
  if (form.opcode() == ptx::Opcode::cp_async_arrive) {
    released.join(BlockOrder::end_of(
        access_by(warp, lane, index, AccessKind::write, Completion::copy_group)));
    order.tick();
  }
  write_mbarrier(spot->data, barrier, phases[spot->address], released);
}

void LaunchRun::run_mbarrier(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  if (!host::tests_phase(step.form))
    return for_each_lane(lanes, [&](int lane) { change_mbarrier(warp, index, lane); });

  // The lanes that ask alike, which are mostly all, get their answer together.
  const Row addresses = row_of(warp, step.sources[0]);
  const Row operands = row_of(warp, step.sources[1]);
  while (lanes != 0) {
    const int first = std::countr_zero(lanes);
    Lanes alike = 0;
    for_each_lane(lanes, [&](int lane) {
      alike |= Lanes{addresses[lane] == addresses[first] && operands[lane] == operands[first]}
               << lane;
    });
    lanes &= ~alike;
    const std::optional<Spot> spot =
        find_mbarrier(addresses[first], access_by(warp, first, index, AccessKind::read));
    const Bits has_ended = spot ? read_mbarrier(spot->data).apply(step.form, operands[first]) : 0;
    // A test whose answer is thrown away might as well have failed.
    if (spot && has_ended != 0 && kernel_.has_used_result[index]) {
      block_->order.learn(owner_of(addresses[first])->phases[spot->address].ended, warp.number,
                          alike, step.form.has(Modifier::relaxed));
    } else {
      warp.last_poll = {index, addresses[first]};
    }
    for_each_lane(alike, [&](int lane) { warp.set(step.results[0], lane, has_ended); });
  }
}

void LaunchRun::run_cluster_barrier(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  Cluster& cluster = *block_->cluster;
  std::array<Lanes, 2> passing{};  // by phase
  for_each_lane(lanes, [&](int lane) {
    const std::uint32_t thread = block_->context.first_cluster_thread + warp.thread(lane);
    if (step.form.has(Modifier::arrive)) {
      cluster.released[cluster.barrier.arrive(thread) % 2].join(
          block_->order.released_by(step.form, warp.thread(lane)));
      ++changes_;
      return;
    }
    const bool passes = cluster.barrier.lets_pass(thread);
    passing[cluster.barrier.phase_of(thread) % 2] |= Lanes{passes} << lane;
    if (!passes) warp.last_poll = {index, 0};
    warp.set(step.results[0], lane, passes ? 1 : 0);
  });
  for (std::size_t phase = 0; phase < passing.size(); ++phase) {
    if (passing[phase] != 0)
      block_->order.learn(cluster.released[phase], warp.number, passing[phase]);
  }
}

std::string LaunchRun::describe_wait(ResidentBlock& block, const Warp::Poll& poll) {
  const Step& step = steps_[poll.step];
  if (step.action != host::Action::async) return "for a value that no thread can change";
  if (step.form.opcode() == ptx::Opcode::barrier_cluster) return "for the rest of their cluster";
  const std::vector<Region>& regions = block.regions[static_cast<std::size_t>(Window::shared)];
  if (!block.phases.contains(poll.address)) return "for an mbarrier that does not exist";
  const Region& region = regions[poll.address >> host::slot_bits];
  const Mbarrier barrier = read_mbarrier(region.data + (poll.address - region.start));
  const std::int64_t bytes = barrier.pending_bytes();
  return fmt::format(
      "for an mbarrier whose phase lacks {} and {}",
      counted(static_cast<std::int64_t>(barrier.pending), "arrival"),
      bytes >= 0 ? counted(bytes, "byte") : "has " + counted(-bytes, "byte") + " too many");
}

}  // namespace heddle::check
