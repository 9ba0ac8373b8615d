// Warp instructions and barriers: when they complete, what order they give, and their misuse.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "backend/check/launch_run.hpp"

namespace heddle::check {
namespace {

using host::Step;
using host::warp_size;
using ptx::Modifier;
using ptx::Opcode;
using State = Group::State;

/// Whether all threads must come to this very instruction.
bool is_aligned(const Step& barrier) {
  return barrier.form.opcode() == Opcode::bar || barrier.form.has(Modifier::aligned);
}

/// Sends those of `lanes` that are in `state` on to the nodes after theirs.
void move_on(Warp& warp, State state, Lanes lanes, const std::vector<Node>& nodes) {
  const std::size_t count = warp.groups.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Group group = warp.groups[i];
    if (group.state != state) continue;
    warp.groups[i].lanes &= ~lanes;
    warp.add({nodes[group.node].successors[0], group.lanes & lanes});
  }
  std::erase_if(warp.groups, [](const Group& group) { return group.lanes == 0; });
}

}  // namespace

void LaunchRun::report_misuse(std::uint32_t index, std::uint32_t thread, const std::string& message,
                              std::optional<std::pair<std::uint32_t, std::uint32_t>> other) {
  report_.add(FindingKind::barrier, index, 0, [&] {
    Finding finding;
    finding.message = message;
    finding.site = site(index, thread, "comes to " + steps_[index].form.to_string());
    if (other)
      finding.other =
          site(other->first, other->second, "is at " + steps_[other->first].form.to_string());
    return finding;
  });
}

Taint LaunchRun::taint_from_absent_lane(std::uint32_t index, std::uint32_t thread, int lane) {
  if (origins_[index] == 0) {
    Finding finding;
    finding.kind = FindingKind::barrier;
    finding.site = bare_site_of(record_, block_->order.block(), thread, index, "shuffles");
    finding.message =
        fmt::format("reads from lane {}, which is not in the mask or has exited", lane);
    origins_[index] = world_.add_origin(kernel_, index, {std::move(finding), kernel_.sources});
  }
  return {UINT32_MAX, origins_[index] | 1};
}

void LaunchRun::exchange(Warp& warp, Lanes lanes,
                         const std::array<std::uint32_t, warp_size>& steps) {
  const std::uint32_t first = steps[std::countr_zero(lanes)];
  if (steps_[first].matrix) return run_matrix(warp, first, lanes);
  const ptx::Form& form = steps_[first].form;
  if (form.has(Modifier::warp)) {
    BlockOrder& order = block_->order;
    return lanes == warp.live ? order.synchronize_warp(warp.number)
                              : order.spread(order.gather(warp.number, lanes), warp.number, lanes);
  }

  const bool shuffles = form.opcode() == Opcode::shfl;
  host::WarpExchange values{};
  Row offered{};
  Warp::Taints taints{};
  Taint any;
  for_each_lane(lanes, [&](int lane) {
    const std::vector<host::Source>& sources = steps_[steps[lane]].sources;
    for (std::size_t i = 0; i < sources.size(); ++i)
      values.sources[i][lane] = row_of(warp, sources[i])[lane];
    for (const std::size_t i : {1, 2})
      require_defined(warp, steps[lane], i, Lanes{1} << lane, "decides which lane is read");
    offered[lane] = values.sources[0][lane];
    taints[lane] = warp.taint_of(sources[0], lane);
    if (taints[lane].undefined != 0) any = {UINT32_MAX, taints[lane].origin | 1};
  });
  // A shuffle of the lanes' numbers tells where each result comes from.
  for (int lane = 0; shuffles && lane < warp_size; ++lane) values.sources[0][lane] = lane;
  host::exchange_in_warp(form, lanes, values);

  for_each_lane(lanes, [&](int lane) {
    const std::vector<host::Register>& results = steps_[steps[lane]].results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      Bits value = values.results[i][lane];
      Taint taint = shuffles ? Taint{} : any;
      if (shuffles && i == 0) {
        const auto from = static_cast<int>(value);
        value = offered[from];
        taint = (lanes >> from & 1) != 0
                    ? taints[from]
                    : taint_from_absent_lane(steps[lane], warp.thread(lane), from);
      } else if (form.has(Modifier::ballot) && any.undefined != 0) {
        taint.undefined = 0;
        for_each_lane(lanes,
                      [&](int voter) { taint.undefined |= taints[voter].undefined << voter; });
      }
      taint.undefined &= host::low_bits(kernel_.code.register_bits[results[i]]);
      warp.set(results[i], lane, value, taint);
    }
  });
}

void LaunchRun::complete_warp_steps(Warp& warp, bool by_force) {
  if (warp.lanes_in(Group::State::at_warp_step) != 0) ++era_;

  Lanes waiting = warp.lanes_in(State::at_warp_step);
  if (waiting == 0) return;
  std::array<std::uint32_t, warp_size> steps{};
  for (const Group& group : warp.groups)
    for_each_lane(group.lanes,
                  [&](int lane) { steps[lane] = kernel_.nodes[group.node].first_step; });
  const auto mask_of = [&](int lane) {
    return static_cast<Lanes>(
        row_of(warp, steps_[steps[lane]].sources[host::member_mask_source])[lane]);
  };

  while (waiting != 0) {
    const int first = std::countr_zero(waiting);
    const Lanes mask = mask_of(first);
    Lanes together = 0;
    for_each_lane(waiting, [&](int lane) {
      const bool is_alike =
          steps[lane] == steps[first] ||
          (steps_[steps[lane]].form == steps_[steps[first]].form && !steps_[steps[first]].matrix);
      if (is_alike && mask_of(lane) == mask) together |= Lanes{1} << lane;
    });
    waiting &= ~together;

    if (const Lanes absent = mask & warp.live & ~together; absent != 0) {
      if (!by_force) continue;
      const int lane = std::countr_zero(absent);
      report_misuse(
          steps[first], warp.thread(first),
          steps_[steps[first]].matrix
              ? fmt::format(
                    "the whole warp must come to this instruction, but the lanes {:#010x} never do",
                    absent)
              : fmt::format("the mask {:#010x} names the lanes {:#010x}, which never come to "
                            "such an instruction with that mask",
                            mask, absent),
          std::pair(steps[lane], warp.thread(lane)));
      waiting = 0;  // the others may be able to go on once these have
    }
    if (const Lanes strangers = together & ~mask; strangers != 0) {
      const int lane = std::countr_zero(strangers);
      report_misuse(steps[lane], warp.thread(lane),
                    fmt::format("lane {} is not in its own mask, {:#010x}", lane, mask));
    }
    exchange(warp, together, steps);
    move_on(warp, State::at_warp_step, together, kernel_.nodes);
  }
}

/// `barrier` is the one that the warp's first lanes name, with what has come to it so far.
void LaunchRun::check_arrival(const Warp& warp, const Barrier& barrier) {
  const Group& leaders = warp.groups.front();
  const std::uint32_t index = kernel_.nodes[leaders.node].first_step;
  const Step& step = steps_[index];
  const int leader = std::countr_zero(leaders.lanes);
  const std::uint32_t thread = warp.thread(leader);
  const Bits name = row_of(warp, step.sources[0])[leader];
  const Bits threads = row_of(warp, step.sources[1])[leader];
  const auto differ = [&](std::uint32_t other) {
    return other != index && is_aligned(step) && is_aligned(steps_[other]);
  };
  const char* apart =
      "threads come to different barrier instructions, where all must come to the same";

  if (name >= host::named_barriers)
    report_misuse(index, thread, fmt::format("there is no barrier {}", name));
  if (threads % warp_size != 0 || threads > block_->warps.size() * warp_size ||
      (threads == 0 && step.form.has(Modifier::arrive))) {
    report_misuse(index, thread,
                  fmt::format("{} is not a count of whole warps of this block", threads));
  }
  for (const Group& group : warp.groups) {
    const std::uint32_t other = kernel_.nodes[group.node].first_step;
    const Row& names = row_of(warp, steps_[other].sources[0]);
    const Row& counts = row_of(warp, steps_[other].sources[1]);
    Lanes odd = differ(other) ? group.lanes : 0;
    for_each_lane(group.lanes, [&](int lane) {
      odd |= Lanes{names[lane] != name || counts[lane] != threads} << lane;
    });
    if (odd == 0) continue;
    return report_misuse(
        index, thread,
        differ(other) ? apart : "the lanes of a warp name different barriers or counts",
        std::pair(other, warp.thread(std::countr_zero(odd))));
  }

  if (barrier.arrivals == 0) return;
  const std::pair first(barrier.first_step, barrier.first_thread);
  const Bits whole = block_->warps.size() * warp_size;
  if ((threads == whole ? 0 : threads) != barrier.expected_threads) {
    report_misuse(index, thread,
                  fmt::format("warps give barrier {} different counts of threads", name), first);
  } else if (step.form.has(Modifier::red) != steps_[first.first].form.has(Modifier::red)) {
    report_misuse(index, thread,
                  fmt::format("some warps reduce at barrier {} and others do not", name), first);
  } else if (threads == 0 && differ(first.first)) {
    report_misuse(index, thread, apart, first);
  }
}

void LaunchRun::arrive_at_barrier(Warp& warp) {
  if (warp.live == 0 || warp.lanes_in(State::at_barrier) != warp.live) return;
  const std::uint32_t index = kernel_.nodes[warp.groups.front().node].first_step;
  const int leader = std::countr_zero(warp.groups.front().lanes);
  const auto source = [&](std::size_t i) {
    return static_cast<std::uint32_t>(row_of(warp, steps_[index].sources[i])[leader]);
  };
  Barrier& barrier = block_->barriers[steps_[index].barrier_named(source(0))];
  if (steps_[index].form.opcode() == Opcode::wgmma) return commit_products(warp, barrier);
  check_arrival(warp, barrier);
  if (barrier.arrivals == 0) {
    barrier.expected_threads = source(1) == block_->warps.size() * warp_size ? 0 : source(1);
    barrier.first_step = index;
    barrier.first_thread = warp.thread(leader);
  }
  ++barrier.arrivals;
  for (Group& group : warp.groups) {
    const Row& votes = row_of(warp, steps_[kernel_.nodes[group.node].first_step].sources[2]);
    for_each_lane(group.lanes,
                  [&](int lane) { barrier.votes += static_cast<std::uint32_t>(votes[lane]); });
    barrier.voters += std::popcount(group.lanes);
    group.state = State::arrived;
  }

  const bool waits = !steps_[index].form.has(Modifier::arrive);
  if (waits) barrier.arrived |= 1U << warp.number;
  if (barrier.expected_threads == 0 && waits) return;
  block_->order.synchronize_warp(warp.number);
  barrier.order.join(block_->order.gather(warp.number, Lanes{1} << leader));
  if (!waits) move_on(warp, State::arrived, warp.live, kernel_.nodes);
  if (barrier.expected_threads != 0 && barrier.arrivals * warp_size >= barrier.expected_threads)
    release(barrier);
}

/// The four warps meet, but that orders none of their own accesses.
void LaunchRun::commit_products(Warp& warp, Barrier& barrier) {
  for (Group& group : warp.groups) group.state = State::arrived;
  barrier.expected_threads = 4 * warp_size;
  barrier.arrived |= 1U << warp.number;
  if (++barrier.arrivals < 4) return;
  const std::uint32_t time = block_->order.tick();
  for_each_lane(barrier.arrived, [&](int number) {
    Warp& member = block_->warps[number];
    member.commits.products.push_back(time);
    move_on(member, State::arrived, member.live, kernel_.nodes);
  });
  barrier = {};
}

void LaunchRun::release_barriers() {
  const auto live_warps = std::ranges::count_if(block_->warps, &Warp::live);
  for (Barrier& barrier : block_->barriers) {
    if (barrier.arrivals == 0 || barrier.expected_threads != 0) continue;
    // A warp that only arrived may have exited since.
    const auto all = static_cast<std::uint32_t>(block_->warps.size());
    if (std::popcount(barrier.arrived) == live_warps || barrier.arrivals == all) release(barrier);
  }
}

void LaunchRun::release(Barrier& barrier) {
  BlockOrder& order = block_->order;
  const bool has_all =
      std::popcount(barrier.arrived) == std::ranges::count_if(block_->warps, &Warp::live);
  if (has_all && barrier.expected_threads == 0) {
    order.synchronize_block();
  } else if (barrier.expected_threads == 0) {
    for_each_lane(barrier.arrived, [&](int number) {
      order.synchronize_warp(number);
      barrier.order.join(order.gather(number, 1));
    });
  }
  for_each_lane(barrier.arrived, [&](int number) {
    Warp& warp = block_->warps[number];
    if (!barrier.order.known.empty()) order.spread(barrier.order, warp.number, warp.live);
    for (const Group& group : warp.groups) {
      const Step& step = steps_[kernel_.nodes[group.node].first_step];
      if (step.results.empty()) continue;
      const Bits result = host::barrier_result(step.form, barrier.votes, barrier.voters);
      for_each_lane(group.lanes, [&](int lane) { warp.set(step.results[0], lane, result); });
    }
    move_on(warp, State::arrived, warp.live, kernel_.nodes);
  });
  barrier = {};
}

}  // namespace heddle::check
