// Which blocks are resident, whose turn it is, and when no turn can help.

#include "backend/check/launch_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/host/grid_run.hpp"
#include "base/rounding.hpp"

namespace heddle::check {
namespace {

using host::Window;
using State = Group::State;

std::size_t index_of(Window window) { return static_cast<std::size_t>(window); }

/// Tells when a state comes round again, by Brent's method.
class CycleWatch {
 public:
  void reset() { *this = {}; }

  /// The first of a state's fingerprints leaves out the registers that only stores could read.
  bool has_seen(std::pair<std::uint64_t, std::uint64_t> state, std::uint64_t stores) {
    if (rounds_ > 0 && (stores == stores_ ? state.first == state_.first : state == state_))
      return true;
    if (std::has_single_bit(++rounds_)) {
      state_ = state;
      stores_ = stores;
    }
    return false;
  }

 private:
  std::uint64_t rounds_ = 0;
  std::pair<std::uint64_t, std::uint64_t> state_;
  std::uint64_t stores_ = 0;
};

void mix(std::uint64_t& hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15;
  hash ^= hash >> 29;
}

}  // namespace

LaunchRun::LaunchRun(const Command& command, const LaunchRecord& record,
                     const backend::Launch& launch, const host::ModuleMemory& module,
                     std::vector<StepCounts>* counts)
    : world_(command.world),
      moment_(command.moment),
      report_(command.report),
      stop_(command.stop),
      record_(record),
      kernel_(*record.kernel),
      steps_(kernel_.code.steps),
      launch_(launch),
      module_(module),
      counts_(counts),
      workspace_(launch.cooperative ? world_.grid_workspace() : 0),
      origins_(steps_.size()) {}

void LaunchRun::lay_out(ResidentBlock& block) {
  using Kind = Region::Kind;
  const host::Code& code = kernel_.code;
  const auto threads = static_cast<std::uint32_t>(launch_.block.count());
  const std::uint64_t shared_bytes = code.static_shared_bytes + launch_.dynamic_shared_bytes;
  const std::uint64_t arguments_room = round_up(launch_.arguments.size(), 256);
  const std::uint64_t shared_room = round_up(shared_bytes, 256);
  auto* arguments = reinterpret_cast<std::byte*>(
      block.memory
          .emplace(arguments_room + host::reserved_shared_bytes + shared_room +
                   std::uint64_t{threads} * code.frame_bytes)
          .address());
  std::byte* shared = arguments + arguments_room + host::reserved_shared_bytes;
  std::byte* local = shared + shared_room;
  std::ranges::copy(launch_.arguments, arguments);

  const auto add = [&](Window window, std::string name, std::uint64_t address, std::int64_t offset,
                       std::uint64_t bytes) {
    std::vector<Region>& regions = block.regions[index_of(window)];
    if (window == Window::local) {
      regions.emplace_back(Kind::local, std::move(name), address, bytes, local + offset, threads,
                           code.frame_bytes);
    } else if (window == Window::shared) {
      regions.emplace_back(Kind::shared, std::move(name), address, bytes, shared + offset);
    } else {
      regions.emplace_back(Kind::parameter, std::move(name), address, bytes, arguments + offset);
    }
  };
  // Slot 0 has whatever has no slot of its own.
  constexpr std::int64_t reserved = host::reserved_shared_bytes;
  add(Window::shared, "reserved", host::window_start - reserved, -reserved,
      reserved + code.static_shared_bytes);
  add(Window::local, "stack", host::window_start, 0, code.frame_bytes);
  add(Window::param, "arguments", host::window_start, 0, code.argument_bytes);
  for (const host::Extent& extent : code.extents) {
    const std::size_t number = block.regions[index_of(extent.window)].size() - 1;
    add(extent.window,
        extent.window == Window::param ? kernel_.signature.parameters[number].name : extent.name,
        extent.address, extent.dense_offset, extent.bytes);
  }
  // As with the others, the low bits are those of a dense layout: a matrix descriptor has no more.
  dynamic_shared_address_ = static_cast<std::uint32_t>(
      ((4 * block.regions[index_of(Window::shared)].size() + 1) << (host::slot_bits - 2)) +
      host::window_start + code.static_shared_bytes);
  add(Window::shared, "dynamic", dynamic_shared_address_, code.static_shared_bytes,
      launch_.dynamic_shared_bytes);

  host::BlockContext& context = block.context;
  for (const Window window : {Window::shared, Window::local, Window::param})
    context.set_window(
        window, generic_base(window) + host::window_start,
        (window == Window::shared ? host::block_tag(0) : UINT32_MAX) - host::window_start);
  context.set_window(Window::constant, module_.constants, module_.constant_bytes);
  context.globals = module_.globals;
  context.grid_workspace = workspace_;
  context.launch_number = moment_.turn.number;
  context.grid = launch_.grid;
  context.cluster = launch_.cluster;
  context.dynamic_shared_bytes = static_cast<std::uint32_t>(launch_.dynamic_shared_bytes);
  context.library = &block.library;

  block.warps.resize(divide_up(threads, host::warp_size));
  for (Warp& warp : block.warps) {
    warp.number = static_cast<std::uint32_t>(&warp - block.warps.data());
    warp.rows.resize(code.register_bits.size());
    warp.taints.resize(code.register_bits.size());
  }
}

void LaunchRun::start_cluster() {
  const Dim3 shape = launch_.cluster;
  const Dim3 index =
      host::coordinates_of(started_ / shape.count(), host::clusters_of(launch_.grid, shape));
  std::shared_ptr<Cluster> cluster;
  if (kernel_.code.spans_cluster) {
    cluster = std::make_shared<Cluster>();
    cluster->barrier.reset(shape.count() * launch_.block.count());
  }
  for (std::uint32_t rank = 0; rank < shape.count(); ++rank)
    start_block(host::block_of_cluster(index, shape, rank), cluster);
}

void LaunchRun::end_block() {
  report_lodgers();
  if (block_->cluster) block_->cluster->blocks[block_->rank] = nullptr;
}

void LaunchRun::start_block(Dim3 index, const std::shared_ptr<Cluster>& cluster) {
  if (spare_.empty()) lay_out(spare_.emplace_back());
  resident_.splice(resident_.end(), spare_, spare_.begin());
  ResidentBlock& block = resident_.back();
  block.context.block_index = index;
  const Dim3 grid = launch_.grid;
  block.order.reset(record_.first_block + (index.z * grid.y + index.y) * grid.x + index.x,
                    static_cast<std::uint32_t>(block.warps.size()), launch_.cluster.count() > 1);
  ++started_;
  block.cluster = cluster;
  if (cluster) {
    block.rank = static_cast<std::uint32_t>(cluster->blocks.size());
    block.context.first_cluster_thread =
        static_cast<std::uint32_t>(block.rank * launch_.block.count());
    cluster->blocks.push_back(&block);
  }
  block.phases.clear();
  block.lodgers.clear();
  block.proxy_fence_time = 0;
  block.barriers = {};
  for (const Window window : {Window::shared, Window::local}) {
    for (Region& region : block.regions[index_of(window)]) {
      region.shadow.clear();
      region.releases.clear();
    }
  }
  for (Warp& warp : block.warps) {
    const auto threads = static_cast<int>(launch_.block.count() - warp.thread(0));
    warp.live = static_cast<Lanes>(host::low_bits(std::min(threads, host::warp_size)));
    warp.groups = {{0, warp.live}};
    warp.last_poll.reset();
    warp.commits = {};
    warp.products.clear();
    warp.tainted.assign(warp.rows.size(), 0);
  }
}

LaunchRun::Ending LaunchRun::run_block() {
  constexpr int passes_in_a_turn = 64;
  ++era_;
  races_.emplace(world_, moment_, record_, block_->order);
  std::vector<Warp>& warps = block_->warps;
  const auto any_in = [&](State state) {
    return std::ranges::any_of(warps, [&](const Warp& warp) { return warp.lanes_in(state) != 0; });
  };
  for (int pass = 0; pass < passes_in_a_turn; ++pass) {
    bool has_paused = false;
    for (Warp& warp : warps) {
      has_paused = run_warp(warp) || has_paused;
      arrive_at_barrier(warp);
    }
    release_barriers();
    ++era_;

    if (std::ranges::none_of(warps, &Warp::live)) return Ending::finished;
    if (has_paused) break;
    if (any_in(State::ready)) continue;
    if (!any_in(State::at_warp_step)) return Ending::deadlocked;
    for (Warp& warp : warps) complete_warp_steps(warp, true);
  }
  return Ending::paused;
}

std::pair<std::uint64_t, std::uint64_t> LaunchRun::fingerprint() const {
  std::uint64_t steering = 0;
  std::uint64_t whole = 0;
  for (const ResidentBlock& block : resident_) {
    for (const Barrier& barrier : block.barriers) mix(steering, barrier.arrivals);
    for (const Warp& warp : block.warps) {
      if (warp.live == 0) continue;
      for (const Group& group : warp.groups) {
        mix(steering, std::uint64_t{group.node} << 32 | group.lanes);
        mix(steering, static_cast<std::uint64_t>(group.state));
      }
      for (const host::Register reg : kernel_.steering) {
        for (const Bits value : warp.rows[reg]) mix(steering, value);
      }
      for (const Row& row : warp.rows) {
        for (const Bits value : row) mix(whole, value);
      }
    }
  }
  return {steering, whole};
}

void LaunchRun::report_deadlock() {
  struct Wait {
    std::uint64_t threads = 0;
    FindingSite first;
    std::string what;
  };
  std::map<std::pair<std::uint32_t, std::string>, Wait> waits;  // by step and what is done there
  for (ResidentBlock& block : resident_) {
    if (block_ != nullptr && &block != block_) continue;
    for (const Warp& warp : block.warps) {
      for (const Group& group : warp.groups) {
        const int lane = std::countr_zero(group.lanes);
        std::uint32_t index = kernel_.nodes[group.node].first_step;
        const auto source = [&](std::size_t i) {
          return row_of(warp, steps_[index].sources[i])[lane];
        };
        std::string what = "in a loop that nothing can end";
        std::optional<FindingMemory> memory;

        if (group.state == State::at_warp_step) {
          what =
              fmt::format("for the lanes {:#010x} of their warp", source(host::member_mask_source));
        } else if (steps_[index].action == host::Action::barrier &&
                   steps_[index].form.opcode() == ptx::Opcode::wgmma) {
          what = "for the other warps of their 'wgmma'";
        } else if (group.state == State::at_barrier || group.state == State::arrived) {
          what = fmt::format(
              "at barrier {} for {}", source(0),
              source(1) == 0 ? "the whole block" : fmt::format("{} threads", source(1)));
        } else if (warp.last_poll) {
          index = warp.last_poll->step;
          what = describe_wait(block, *warp.last_poll);
          if (!steps_[index].sources.empty()) memory = memory_polled(block, *warp.last_poll);
        }
        Wait& wait = waits[{index, what}];
        if (wait.threads == 0) {
          wait.what = memory ? what + ", at " + to_string(*memory) : what;
          wait.first =
              site_of(record_, block.order.block(), warp.thread(lane), index, "waits " + wait.what);
        }

        wait.threads += std::popcount(group.lanes);
      }
    }
  }

  Finding finding;
  finding.message = "no thread can go on:";
  for (auto& [key, wait] : waits) {
    finding.message += fmt::format("{} {} {} {} ({})", finding.site.kernel.empty() ? "" : ";",
                                   wait.threads, wait.threads == 1 ? "waits" : "wait", wait.what,
                                   wait.first.location.to_string());
    if (finding.site.kernel.empty()) {
      finding.site = std::move(wait.first);
    } else if (!finding.other) {
      finding.other = std::move(wait.first);
    }
  }
  if (block_ == nullptr && !kernel_.waits_only_in_cluster && started_ < launch_.grid.count())
    finding.message += fmt::format("; {} more blocks cannot start until one ends",
                                   launch_.grid.count() - started_);
  report_.add(FindingKind::deadlock, 0, 0, [&] { return finding; });
}

bool LaunchRun::run() {
  constexpr int quiet_rounds_before_watching = 4;
  constexpr int busy_rounds_before_more_blocks = 64;
  const auto start_more = [&] {
    const std::size_t before = resident_.size();
    if (before > 0 && kernel_.waits_only_in_cluster) return false;
    const std::size_t wanted = std::clamp<std::size_t>(2 * before, 1, host::most_resident_blocks);
    while (resident_.size() < wanted && started_ < launch_.grid.count()) start_cluster();
    return resident_.size() > before;
  };

  CycleWatch watch;
  int quiet_rounds = 0;
  int polling_rounds = 0;
  while (!resident_.empty() || start_more()) {
    if (stop_.load(std::memory_order_acquire)) return false;
    const std::uint64_t changes_before = changes_;
    const std::uint64_t polls_before = polls_;
    for (auto next = resident_.begin(); next != resident_.end();) {
      const auto block = next++;
      block_ = &*block;
      const Ending ending = run_block();
      if (ending == Ending::deadlocked) {
        report_deadlock();
        return false;
      }
      if (ending == Ending::paused) continue;
      end_block();
      spare_.splice(spare_.begin(), resident_, block);
      ++changes_;
      polling_rounds = 0;
    }
    block_ = nullptr;

    // Blocks that poll may be waiting for later ones.
    quiet_rounds =
        changes_ == changes_before ? std::min(quiet_rounds + 1, quiet_rounds_before_watching) : 0;
    if (polls_ != polls_before && !resident_.empty()) {
      polling_rounds = (polling_rounds + 1) % busy_rounds_before_more_blocks;
      if ((quiet_rounds > 0 || polling_rounds == 0) && start_more()) quiet_rounds = 0;
    }
    if (quiet_rounds < quiet_rounds_before_watching) {
      watch.reset();
    } else if (watch.has_seen(fingerprint(), stores_)) {
      quiet_rounds = 0;
      if (start_more()) continue;
      report_deadlock();
      return false;
    }
  }
  return true;
}

}  // namespace heddle::check
