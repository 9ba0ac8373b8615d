// Loads, stores and atomics, with every check of them.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/check/launch_run.hpp"
#include "ptx/table.hpp"

namespace heddle::check {
namespace {

using host::Action;
using host::Step;
using host::Window;

/// Which bytes of each of its words an aligned access covers.
std::uint32_t bytes_in_word(std::uint64_t address, int bytes) {
  return bytes >= 4 ? 0xf : ((1U << bytes) - 1) << (address % 4);
}

Bits read_value(const std::byte* from, int bytes) {
  if (bytes == 4) {  // a fixed size is much the faster
    std::uint32_t word = 0;
    std::memcpy(&word, from, sizeof word);
    return word;
  }
  Bits value = 0;
  std::memcpy(&value, from, bytes);
  return value;
}

/// Whether that has changed anything.
bool replace(std::byte* to, const std::byte* from, std::size_t bytes) {
  const auto with_size = [&](auto size) {
    if (std::memcmp(to, from, size) == 0) return false;
    std::memcpy(to, from, size);
    return true;
  };
  return bytes == 4 ? with_size(std::integral_constant<std::size_t, 4>()) : with_size(bytes);
}

/// The bits of an atomic's place that it sets whatever was there. None if it computes with them.
std::optional<Bits> bits_forced_by(const ptx::Form& form, Bits operand) {
  if (form.has(ptx::Modifier::exch)) return ~Bits{0};
  if (form.has(ptx::Modifier::or_)) return operand;
  if (form.has(ptx::Modifier::and_)) return ~operand;
  return std::nullopt;
}

/// For one element at `offset` in the first cell's word.
void set_taint(Cell* cells, std::uint64_t offset, int bytes, Taint taint) {
  for (int word = 0; word < (bytes > 4 ? 2 : 1); ++word) {
    Cell& cell = cells[offset / 4 + word];
    const auto undefined =
        static_cast<std::uint32_t>(taint.undefined >> (32 * word) << (offset % 4 * 8));
    cell.undefined = (cell.undefined & ~bits_of_bytes(bytes_in_word(offset, bytes))) | undefined;
    if (undefined != 0) cell.origin = taint.origin;
  }
}

/// The launch's buffer that is nearest to an address far from all, unless it is not like theirs.
const Region* nearest_argument(World& world, const LaunchRecord& launch, Bits address) {
  const Region* nearest = nullptr;
  Bits least = address / 2;
  for (std::size_t at = 0; at + sizeof(Bits) <= launch.arguments.size(); at += sizeof(Bits)) {
    const Bits pointer = read_value(&launch.arguments[at], sizeof(Bits));
    const Region* region = world.region_near(pointer);
    const Bits distance = std::max(pointer, address) - std::min(pointer, address);
    if (region == nullptr || !region->holds(pointer, 1) || distance >= least) continue;
    least = distance;
    nearest = region;
  }
  return nearest;
}

bool is_accessible(const Region& region, Bits address, int bytes, bool writes) {
  return region.holds(address, bytes) && !region.is_freed && !(writes && region.is_read_only());
}

}  // namespace

void LaunchRun::report_stray(std::uint32_t index, std::uint32_t thread, const Request& request,
                             Bits address, const Region* region) {
  const Step& step = steps_[index];
  const int bytes = step.action == Action::call ? 1 : request.bytes;
  const int alignment = step.action == Action::call ? 1 : request.alignment;
  const bool is_inside = region != nullptr && region->holds(address, bytes);
  // `resolve` leaves the block in an address for which it finds none.
  const bool is_shared =
      request.window == Window::shared || request.address >> 32 == host::remote_base >> 32;
  const Bits tag = is_shared && kernel_.code.spans_cluster ? address >> host::block_tag_shift : 0;
  FindingKind kind = FindingKind::out_of_bounds;
  if (is_inside && address % alignment != 0) kind = FindingKind::misaligned;
  if (tag != 0 && tag <= launch_.cluster.count()) kind = FindingKind::use_after_free;
  if (is_inside && region->is_freed) kind = FindingKind::use_after_free;
  report_.add(kind, index, 0, [&] {
    Finding finding;
    finding.site = site(index, thread, action_of(step, request.writes));
    if (tag != 0) {
      finding.message = fmt::format(
          "{} in the shared memory of block {} of its cluster, which {}", finding.site.action,
          tag - 1, kind == FindingKind::use_after_free ? "has ended" : "has no such block");
      return finding;
    }
    if (region == nullptr) region = nearest_argument(world_, record_, address);
    if (region == nullptr) {
      finding.message = fmt::format("{} at {:#x}, which is in no buffer or variable",
                                    finding.site.action, address);
      return finding;
    }
    finding.memory = memory_of(record_, *region, address);
    finding.message = fmt::format("{} at {}", finding.site.action, to_string(*finding.memory));
    if (kind == FindingKind::use_after_free) finding.message += ", which has been freed";
    if (kind == FindingKind::misaligned)
      finding.message += fmt::format(", whose address is not a multiple of {}", alignment);
    if (kind == FindingKind::out_of_bounds && is_inside) finding.message += ", which is read-only";
    return finding;
  });
}

inline std::pair<Bits, Region*> LaunchRun::resolve(const Step& step, std::optional<Window> window,
                                                   Bits address, int bytes, Region*& hint) {
  if (!window && step.form.space() == ptx::Space::generic) {
    const Bits number = (address - generic_base(Window::shared)) >> 32;
    if (number < host::window_count) window = static_cast<Window>(number);
  }
  if (window) address &= UINT32_MAX;

  Region* region = nullptr;
  if (window && window != Window::constant) {
    ResidentBlock* owner = block_;
    if (window == Window::shared && address >= host::block_tag(0) && kernel_.code.spans_cluster) {
      owner = owner_of(address);
      if (owner == nullptr) return {address, nullptr};
      address %= host::block_tag(0);
    }
    std::vector<Region>& regions = owner->regions[static_cast<std::size_t>(*window)];
    const Bits slot = address >> host::slot_bits;
    if (slot < regions.size()) region = &regions[slot];
  } else {
    if (window) address += module_.constants - host::window_start;
    if (hint == nullptr || !hint->holds(address, bytes)) hint = world_.region_near(address);
    region = hint;
  }
  return {address, region};
}

std::optional<LaunchRun::Spot> LaunchRun::locate(std::uint32_t index, std::uint32_t thread,
                                                 const Request& request, Region*& hint) {
  const auto [address, region] =
      resolve(steps_[index], request.window, request.address, request.bytes, hint);
  if (region != nullptr && is_accessible(*region, address, request.bytes, request.writes) &&
      (address & (request.alignment - 1)) == 0) {
    return Spot{region, address,
                region->data + (address - region->start) + thread * region->data_stride,
                region->shadow.cells_at(region->shadow_offset(address, thread))};
  }
  report_stray(index, thread, request, address, region);
  return std::nullopt;
}

Releases& LaunchRun::releases_for(Region& region) {
  return region.kind == Region::Kind::shared ? region.releases : world_.releases();
}

void LaunchRun::report_race(const Spot& spot, const Access& access, const Access& rival) {
  const bool is_between_queues = rival.block < record_.first_block;
  if (!is_between_queues && origins_[rival.step] != 0) world_.note_race(origins_[rival.step]);
  report_.add(FindingKind::race, access.step, rival.step, [&] {
    const FindingMemory memory = memory_of(record_, *spot.region, spot.address);
    Finding finding =
        race_between(site_of(record_, access), site_of(world_.launch_of(rival.block), rival),
                     memory, is_between_queues);
    if (rival.is_asynchronous() && !is_between_queues) {
      finding.message = fmt::format(
          "{} at {}, which '{}' may still be {}: no wait for it comes before", finding.site.action,
          to_string(memory), name_of(steps_[rival.step].form.opcode()),
          is_write(rival.kind()) ? "writing" : "reading");
    }
    return finding;
  });
}

void LaunchRun::look_for_transfers(const Spot& spot, const Access& access, int bytes) {
  for (const Transfer& transfer : spot.region->transfers) {
    const bool overlaps =
        spot.address < transfer.start + transfer.bytes && transfer.start < spot.address + bytes;
    if (!overlaps || (!transfer.writes && !is_write(access.kind())) ||
        moment_.follows(transfer.turn))
      continue;
    return report_.add(FindingKind::race, access.step, UINT32_MAX, [&] {
      return race_between(site_of(record_, access), site_of(transfer),
                          memory_of(record_, *spot.region, spot.address), true);
    });
  }
}

inline void LaunchRun::look_for_races(const Spot& spot, const Access& access, int bytes,
                                      const std::byte* new_value) {
  Region& region = *spot.region;
  if (region.kind > Region::Kind::shared) return;
  bool has_raced = false;
  for (int offset = 0; offset < bytes; offset += 4) {
    const int part = std::min(bytes, 4);
    const bool keeps_value = new_value != nullptr && read_value(spot.data + offset, part) ==
                                                         read_value(new_value + offset, part);
    const Access rival = races_->add(region, spot.cells[offset / 4], access, keeps_value);
    if (rival.bytes != 0 && !std::exchange(has_raced, true)) report_race(spot, access, rival);
  }
  if (!moment_.limits.empty()) look_for_transfers(spot, access, bytes);
}

/// Of `bytes` at `offset` from the spot. An unwritten value gets its origin here.
Taint LaunchRun::taint_at(const Spot& spot, int offset, int bytes, std::uint32_t index,
                          std::uint32_t thread) {
  const std::uint64_t start = spot.address % 4 + offset;
  const Cell* cells = spot.cells + start / 4;
  Bits undefined = cells[0].undefined >> (start % 4 * 8) & host::low_bits(8 * bytes);
  const OriginId origin = undefined != 0 || bytes < 8 ? cells[0].origin : cells[1].origin;
  if (bytes == 8) undefined |= Bits{cells[1].undefined} << 32;
  if (undefined == 0 || origin != 0) return {undefined, origin};

  if (origins_[index] == 0) {
    Finding finding;
    finding.kind = FindingKind::uninitialized;
    finding.site =
        bare_site_of(record_, block_->order.block(), thread, index, action_of(steps_[index]));
    finding.memory =
        memory_of(record_, *spot.region, spot.address + offset + std::countr_zero(undefined) / 8);
    finding.message =
        fmt::format("reads {}, which nothing has written", to_string(*finding.memory));
    origins_[index] = world_.add_origin(kernel_, index, {std::move(finding), kernel_.sources});
  }
  return {undefined, origins_[index]};
}

void LaunchRun::load(Warp& warp, std::uint32_t index, int lane, const Spot& spot,
                     const Access& access, int size) {
  const Step& step = steps_[index];
  const auto count = static_cast<int>(step.results.size());
  look_for_races(spot, access, count * size, nullptr);
  if (size == 4 && count == 1 && spot.cells->undefined == 0) {
    warp.rows[step.results[0]][lane] = read_value(spot.data, size);
    warp.tainted[step.results[0]] &= ~(Lanes{1} << lane);
  } else {
    for (int i = 0; i < count; ++i) {
      const int offset = i * size;
      warp.set(step.results[i], lane, read_value(spot.data + offset, size),
               taint_at(spot, offset, size, index, warp.thread(lane)));
    }
  }
  if (is_strong(access.kind()) && step.is_ordered())
    block_->order.observe(step.form, warp.thread(lane), releases_for(*spot.region), spot.address);
}

void LaunchRun::store(Warp& warp, std::uint32_t index, int lane, const Spot& spot,
                      const Access& access, int size) {
  const Step& step = steps_[index];
  const std::size_t count = step.sources.size() - 1;
  std::array<std::byte, 32 + sizeof(Bits)> value{};
  for (std::size_t i = 0; i < count; ++i) {
    const host::Source source = step.sources[i + 1];
    std::memcpy(&value[i * size], &row_of(warp, source)[lane], sizeof(Bits));
    const Taint taint = warp.taint_of(source, lane);
    if (spot.region->kind != Region::Kind::host) {
      set_taint(spot.cells, spot.address % 4 + i * size, size, taint);
    } else if (taint.is_computed()) {
      report_use(taint, index, warp.thread(lane), "reaches the host in a result");
    }
  }
  const std::size_t bytes = count * size;
  look_for_races(spot, access, static_cast<int>(bytes), value.data());
  if (replace(spot.data, value.data(), bytes)) ++changes_;

  if (spot.region->kind == Region::Kind::local) return;
  Releases& releases = releases_for(*spot.region);
  if (is_strong(access.kind())) {
    block_->order.publish(step.form, warp.thread(lane), releases, spot.address, false);
  } else if (!releases.empty()) {
    releases.erase(spot.address);
  }
}

void LaunchRun::update(Warp& warp, std::uint32_t index, int lane, const Spot& spot, Access access,
                       int size) {
  const Step& step = steps_[index];
  const std::uint32_t thread = warp.thread(lane);
  const int count = step.element_count();
  const int bytes = count * size;
  host::AtomicValues values{};
  for (std::size_t i = 1; i < step.sources.size(); ++i)
    values[i - 1] = row_of(warp, step.sources[i])[lane];
  const host::AtomicValues operands = values;
  host::update_atomically(step.form, spot.data, values);

  const bool only_reads = step.form.has(ptx::Modifier::cas) &&
                          !std::equal(values.begin(), values.begin() + count, operands.begin());
  if (only_reads) access.kind_number = static_cast<unsigned>(AccessKind::strong_read);
  look_for_races(spot, access, bytes, nullptr);
  if (std::memcmp(spot.data, values.data(), bytes) != 0) ++changes_;
  for (int i = 0; i < count; ++i) {
    Taint taint = taint_at(spot, i * size, size, index, thread);
    // Cooperative groups clear their barriers' bits one by one, in memory that nothing has written.
    const std::optional<Bits> forced = bits_forced_by(step.form, operands[i]);
    if (taint.undefined != 0 && !forced)
      report_use(std::exchange(taint, {}), index, thread, "feeds an atomic");
    taint.origin |= 1;  // neither the result nor what is left is a mere copy
    set_taint(spot.cells, spot.address % 4 + Bits{1} * i * size, size,
              {taint.undefined & ~forced.value_or(0), taint.origin});

    if (!step.results.empty()) warp.set(step.results[i], lane, values[i], taint);
  }

  Releases& releases = releases_for(*spot.region);
  if (step.form.opcode() == ptx::Opcode::atom)
    block_->order.observe(step.form, thread, releases, spot.address);
  if (!only_reads) block_->order.publish(step.form, thread, releases, spot.address, true);
}

Lanes LaunchRun::load_words(Warp& warp, std::uint32_t index, Lanes lanes, Access access) {
  const Step& step = steps_[index];
  const Row& bases = row_of(warp, step.sources[0]);
  const Bits first_base = bases[std::countr_zero(lanes)];
  Region* hint = nullptr;
  const auto [first_address, first_region] =
      resolve(step, step.window, first_base + step.offset, 4, hint);
  Region* const region = first_region;  // a lambda may not capture a binding in all compilers
  if (region == nullptr || region->is_freed || region->kind == Region::Kind::local) return lanes;
  if (region->kind == Region::Kind::shared && kernel_.code.spans_cluster) return lanes;

  const bool is_shared = region->kind == Region::Kind::shared;
  const bool may_race = region->kind <= Region::Kind::shared;
  const bool may_meet_transfers = !moment_.limits.empty() && !region->transfers.empty();
  // Copies, since the compiler has to take a write to a register for one to any of these.
  const Bits shift = first_address - first_base;
  const Bits start = region->start;
  const Bits quiet_bytes = is_shared ? region->bytes : 0;
  std::byte* const data = region->data;
  const std::uint64_t era = era_;
  const std::uint32_t own_warp = 1U << warp.number;
  Row& out = warp.rows[step.results[0]];

  const auto is_readable = [&](int lane, Bits address, QuietWord& quiet) {
    if (address % 4 != 0 || !region->holds(address, 4)) return false;
    Cell* cell = region->shadow.cells_at(region->shadow_offset(address));
    if (cell->undefined != 0) return false;
    access.lane = lane & 31U;
    const std::uint32_t covered = may_meet_transfers ? 0 : races_->warps_covered(*cell, access);
    if (covered == 0 && may_race)
      look_for_races({region, address, data + (address - start), cell}, access, 4, nullptr);
    if (covered != 0 && is_shared) quiet = {era, static_cast<std::uint32_t>(address), covered};
    return true;
  };
  Lanes left = 0;
  access.bytes = 0xf;
  for (Lanes rest = lanes; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    const Bits address = bases[lane] + shift;
    QuietWord& quiet = quiet_words_[address / 4 % quiet_words_.size()];
    const bool is_quiet = address - start < quiet_bytes && quiet.address == address &&
                          quiet.era == era && (quiet.warps & own_warp) != 0;
    if (is_quiet || is_readable(lane, address, quiet)) {
      out[lane] = read_value(data + (address - start), 4);
    } else {
      left |= Lanes{1} << lane;
    }
  }
  warp.tainted[step.results[0]] &= ~lanes | left;
  return left;
}

std::optional<FindingMemory> LaunchRun::memory_polled(ResidentBlock& block,
                                                      const Warp::Poll& poll) {
  ResidentBlock* const in_hand = std::exchange(block_, &block);
  Region* hint = nullptr;
  const auto [address, region] =
      resolve(steps_[poll.step], steps_[poll.step].window, poll.address, 1, hint);
  block_ = in_hand;
  if (region == nullptr) return std::nullopt;
  return memory_of(record_, *region, address);
}

void LaunchRun::Traffic::add(int lane, const Spot& spot) {
  addresses[lane] = spot.address;
  global |= Lanes{spot.region->is_global()} << lane;
  shared |= Lanes{spot.region->kind == Region::Kind::shared} << lane;
}

void LaunchRun::count_traffic(std::uint32_t index, const Traffic& traffic, int bytes) {
  if (counts_ == nullptr) return;
  StepCounts& counts = (*counts_)[index];
  if (traffic.global != 0) counts.add_global_request(traffic.addresses, traffic.global);
  if (traffic.shared != 0) counts.add_shared_request(traffic.addresses, traffic.shared, bytes);
}

Access LaunchRun::access_by(const Warp& warp, int lane, std::uint32_t index, AccessKind kind,
                            Completion completion) const {
  return {.block = block_->order.block() & ((1U << block_bits) - 1),
          .completion_number = static_cast<unsigned>(completion) & 7U,
          .time = block_->order.now() & ((1U << time_bits) - 1),
          .warp = warp.number & 31U,
          .step = index & 0xfffffU,
          .lane = lane & 31U,
          .bytes = 0xf,
          .kind_number = static_cast<unsigned>(kind) & 7U};
}

void LaunchRun::access(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  require_defined(warp, index, 0, lanes, "decides an address");
  for (std::size_t i = 1; step.action == Action::atomic && i < step.sources.size(); ++i)
    require_defined(warp, index, i, lanes, "feeds an atomic");
  const bool polls = step.polls();
  if (step.action == Action::store) ++stores_;
  if (step.action != Action::load) ++era_;

  const int size = size_of(step.element_type());
  const int bytes = size * step.element_count();
  const Row& bases = row_of(warp, step.sources[0]);
  Access access = access_by(warp, 0, index, kernel_.access_kinds[index]);
  if (access.kind() == AccessKind::read && size == 4 && bytes == 4 && !polls && counts_ == nullptr)
    lanes = load_words(warp, index, lanes, access);
  Region* hint = nullptr;
  Traffic traffic;
  for_each_lane(lanes, [&](int lane) {
    const std::optional<Spot> spot = locate(
        index, warp.thread(lane),
        {step.window, bases[lane] + step.offset, bytes, bytes, step.action != Action::load}, hint);
    if (!spot) {
      for (const host::Register reg : step.results) warp.set(reg, lane, 0);
      return;
    }
    const Region::Kind kind = spot->region->kind;
    if (counts_ != nullptr) traffic.add(lane, *spot);
    if (polls && kind == Region::Kind::host) ++changes_;  // the host may end the wait
    if (polls) warp.last_poll = {index, bases[lane] + step.offset};
    access.lane = lane & 31U;
    access.bytes = bytes_in_word(spot->address, bytes) & 0xfU;
    if (kind == Region::Kind::shared && kernel_.code.spans_cluster)
      note_lodger(bases[lane] + step.offset, *spot, access);
    if (step.action == Action::load) return load(warp, index, lane, *spot, access, size);
    step.action == Action::store ? store(warp, index, lane, *spot, access, size)
                                 : update(warp, index, lane, *spot, access, size);
  });
  count_traffic(index, traffic, bytes);
}

}  // namespace heddle::check
