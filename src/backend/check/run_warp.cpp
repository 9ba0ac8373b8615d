// Running a warp's lanes from node to node.

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/check/launch_run.hpp"
#include "backend/host/failure.hpp"
#include "backend/host/library_calls.hpp"

namespace heddle::check {
namespace {

using host::Action;
using host::Step;
using State = Group::State;

constexpr Lanes all_lanes = ~Lanes{0};

std::vector<Group>::iterator earliest_ready(std::vector<Group>& groups) {
  const auto earliest = std::ranges::min_element(
      groups, {}, [](const Group& group) { return std::pair(group.state, group.node); });
  return earliest != groups.end() && earliest->state == State::ready ? earliest : groups.end();
}

}  // namespace

void Warp::add(Group group) {
  if (group.lanes == 0) return;
  for (Group& known : groups) {
    if (known.node != group.node || known.state != group.state) continue;
    known.lanes |= group.lanes;
    return;
  }
  groups.push_back(group);
}

Lanes Warp::lanes_in(State state) const {
  Lanes lanes = 0;
  for (const Group& group : groups) lanes |= group.state == state ? group.lanes : 0;
  return lanes;
}

Taint Warp::taint_of(host::Source source, int lane) const {
  return (tainted_lanes(source) >> lane & 1) != 0 ? (*taints[source.reg()])[lane] : Taint{};
}

void Warp::set(host::Register reg, int lane, Bits value, Taint taint) {
  rows[reg][lane] = value;
  tainted[reg] &= ~(Lanes{1} << lane);
  if (taint.undefined == 0) return;
  if (!taints[reg]) taints[reg] = std::make_unique<Taints>();
  (*taints[reg])[lane] = taint;
  tainted[reg] |= Lanes{1} << lane;
}

void LaunchRun::report_use(Taint taint, std::uint32_t index, std::uint32_t thread,
                           std::string_view how) {
  report_.add_use(world_, taint.origin, how, [&] { return site(index, thread, "uses it"); });
}

void LaunchRun::require_defined(Warp& warp, std::uint32_t index, std::size_t source, Lanes lanes,
                                std::string_view how) {
  const host::Source value = steps_[index].sources[source];
  lanes &= warp.tainted_lanes(value);
  if (lanes == 0) return;
  for_each_lane(lanes, [&](int lane) {
    report_use(warp.taint_of(value, lane), index, warp.thread(lane), how);
  });
  warp.tainted[value.reg()] &= ~lanes;
}

void LaunchRun::compute(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  const host::Register result = step.results[0];
  std::array<const Row*, 4> in{};
  in.fill(kernel_.constants.data());
  Lanes tainted = 0;
  for (std::size_t i = 0; i < step.sources.size(); ++i) {
    in[i] = &row_of(warp, step.sources[i]);
    tainted |= warp.tainted_lanes(step.sources[i]) & lanes;
  }

  Row& out = warp.rows[result];
  const auto meaning = [&](int lane) {
    return step.meaning(step.form, (*in[0])[lane], (*in[1])[lane], (*in[2])[lane], (*in[3])[lane]);
  };
  const Lanes sound = lanes & ~tainted;
  const LaneFunction function = kernel_.lane_functions[index];
  if (function == nullptr) {
    for_each_lane(sound, [&](int lane) { out[lane] = meaning(lane); });
  } else if (sound == all_lanes) {
    function(out, *in[0], *in[1], *in[2]);
  } else {
    Row values;
    function(values, *in[0], *in[1], *in[2]);
    for_each_lane(sound, [&](int lane) { out[lane] = values[lane]; });
  }
  warp.tainted[result] &= ~sound;

  for_each_lane(tainted, [&](int lane) {
    std::array<Bits, 4> values{};
    std::array<Taint, 4> taints{};
    for (std::size_t i = 0; i < step.sources.size(); ++i) {
      values[i] = (*in[i])[lane];
      taints[i] = warp.taint_of(step.sources[i], lane);
    }
    warp.set(result, lane, meaning(lane),
             propagate(step, values, taints, kernel_.code.register_bits[result]));
  });
}

void LaunchRun::query(Warp& warp, const Step& step, Lanes lanes) {
  using Kind = host::Query::Kind;
  using enum ptx::Special;
  const host::Query& asked = step.query;
  const host::Code& code = kernel_.code;
  const auto ask = [&](int lane) {
    return answer(asked, code, launch_.block, block_->context, warp.thread(lane));
  };
  const bool is_special = asked.kind == Kind::special;
  std::optional<Bits> common;
  if (asked.kind == Kind::local_frame) {
    common = host::window_start;
  } else if (asked.kind == Kind::dynamic_shared) {
    common = dynamic_shared_address_;
  } else if (asked.kind == Kind::shared_bytes) {
    common = code.static_shared_bytes + launch_.dynamic_shared_bytes;
  } else if (is_special && asked.special >= clock) {
    common = clock_ & host::low_bits(code.register_bits[step.results[0]]);
    ++changes_;
  } else if (!is_special || (asked.special > tid_z && asked.special < laneid)) {
    common = ask(0);
  }
  Row& out = warp.rows[step.results[0]];
  for_each_lane(lanes, [&](int lane) { out[lane] = common ? *common : ask(lane); });
  warp.tainted[step.results[0]] &= ~lanes;
}

/// Checks what `printf` and `assert` read.
class LaunchRun::LibraryMemory final : public host::KernelMemory {
 public:
  LibraryMemory(LaunchRun& run, std::uint32_t index, std::uint32_t thread)
      : run_(run), index_(index), thread_(thread) {}

  void read(Bits address, std::span<std::byte> to) override {
    const auto bytes = static_cast<int>(to.size());
    const std::optional<Spot> spot =
        run_.locate(index_, thread_, {{}, address, bytes, bytes, false}, hint_);
    std::ranges::fill(to, std::byte{});
    if (!spot) return;
    std::memcpy(to.data(), spot->data, to.size());
    const Taint taint = run_.taint_at(*spot, 0, bytes, index_, thread_);
    if (taint.undefined != 0) run_.report_use(taint, index_, thread_, "is printed");
  }

 private:
  LaunchRun& run_;
  std::uint32_t index_;
  std::uint32_t thread_;
  Region* hint_ = nullptr;
};

Bits LaunchRun::free_to_heap(Bits address, std::uint32_t index, std::uint32_t thread) {
  if (address == 0) return 1;
  const Region* region = world_.region_near(address);
  if (region == nullptr || region->kind != Region::Kind::heap || region->start != address) return 0;
  if (!region->is_freed) {
    world_.free_to_heap(address);
    return 1;
  }
  report_.add(FindingKind::use_after_free, index, 0, [&] {
    Finding finding;
    finding.message = "frees memory that was freed before";
    finding.site = site(index, thread, "frees it");
    finding.memory = memory_of(record_, *region, address);
    return finding;
  });
  return 1;
}

void LaunchRun::call(Warp& warp, std::uint32_t index, int lane) {
  const Step& step = steps_[index];
  std::array<Bits, 4> in{};
  for (std::size_t i = 0; i < step.sources.size(); ++i) {
    require_defined(warp, index, i, Lanes{1} << lane, "is given to a library function");
    in[i] = row_of(warp, step.sources[i])[lane];
  }
  ++changes_;
  Bits result = 0;
  if (step.callee == host::LibraryCall::allocate) {
    result = world_.allocate_from_heap(in[0], in[1]);
  } else if (step.callee == host::LibraryCall::release) {
    result = free_to_heap(in[0], index, warp.thread(lane));
  } else {
    LibraryMemory memory(*this, index, warp.thread(lane));
    result = call_library(step.callee, memory, block_->library, in);
  }
  warp.set(step.results[0], lane, result);
}

void LaunchRun::count(const Node& node, Lanes lanes) {
  clock_ += node.end_step - node.first_step;
  for (std::uint32_t index = node.first_step; counts_ != nullptr && index < node.end_step;
       ++index) {
    ++(*counts_)[index].warps;
    (*counts_)[index].threads += std::popcount(lanes);
  }
}

std::optional<std::uint32_t> LaunchRun::run_node(Warp& warp, std::uint32_t id, Lanes lanes) {
  const Node& node = kernel_.nodes[id];
  count(node, lanes);
  if (node.kind == Node::Kind::barrier || node.kind == Node::Kind::warp_step) {
    for (std::size_t i = node.kind == Node::Kind::barrier ? 0 : host::member_mask_source;
         i <
         std::min<std::size_t>(steps_[node.first_step].sources.size(), host::first_fragment_source);
         ++i) {
      require_defined(warp, node.first_step, i, lanes, "steers a barrier or a warp instruction");
    }
    warp.add(
        {id, lanes, node.kind == Node::Kind::barrier ? State::at_barrier : State::at_warp_step});
    complete_warp_steps(warp, false);
    return std::nullopt;
  }

  for (std::uint32_t index = node.first_step; index < node.end_step; ++index) {
    const Step& step = steps_[index];
    if (warp.commits.begun_products > warp.commits.ended_products && !step.matrix)
      follow_products(warp, index, lanes);
    switch (step.action) {
      case Action::async: run_async(warp, index, lanes); break;
      case Action::compute: compute(warp, index, lanes); break;
      case Action::query: query(warp, step, lanes); break;
      case Action::load:
      case Action::store:
      case Action::atomic: access(warp, index, lanes); break;
      case Action::fence:
        for_each_lane(lanes, [&](int lane) { block_->order.fence(step.form, warp.thread(lane)); });
        break;
      case Action::call: for_each_lane(lanes, [&](int lane) { call(warp, index, lane); }); break;
      case Action::warp:  // `activemask`, or a matrix step that follows another
        step.matrix
            ? run_matrix(warp, index, lanes)
            : for_each_lane(lanes, [&](int lane) { warp.set(step.results[0], lane, lanes); });
        break;
      case Action::trap:
        fail_in_block(kernel_.code, launch_, block_->context, host::Outcome::trapped,
                      {&step, warp.thread(std::countr_zero(lanes))});
      case Action::exit:
        warp.live &= ~lanes;
        if (block_->cluster) {
          for_each_lane(lanes, [&](int lane) {
            block_->cluster->barrier.exit(block_->context.first_cluster_thread + warp.thread(lane));
          });
        }
        complete_warp_steps(warp, false);
        return std::nullopt;
      case Action::prefetch:
      case Action::branch:
      case Action::barrier: break;
    }
  }
  if (node.successors.size() == 1) return node.successors[0];

  const std::uint32_t branch = node.end_step - 1;
  require_defined(warp, branch, 0, lanes, "decides a branch");
  const Row& condition = row_of(warp, steps_[branch].sources[0]);
  Lanes yes = 0;
  for (int lane = 0; lane < host::warp_size; ++lane)
    yes |= static_cast<Lanes>(condition[lane] & 1) << lane;
  yes &= lanes;
  if (yes == 0 || yes == lanes) return node.successors[yes == 0 ? 1 : 0];
  if (counts_ != nullptr) ++(*counts_)[branch].divergences;
  warp.add({node.successors[0], yes});
  warp.add({node.successors[1], lanes & ~yes});
  return std::nullopt;
}

bool LaunchRun::run_warp(Warp& warp) {
  // In turns of loops. One that polls and changes nothing is surely waiting, so it costs more.
  constexpr int turns = 4096;
  constexpr int polling_turns = 64;
  constexpr int cost_of_waiting = 16;
  int turns_left = turns;
  int polling_turns_left = polling_turns;
  std::uint64_t changes_seen = changes_;

  for (auto next = earliest_ready(warp.groups); next != warp.groups.end() && turns_left > 0;
       next = earliest_ready(warp.groups)) {
    const Lanes lanes = next->lanes;
    std::optional<std::uint32_t> id = next->node;
    warp.groups.erase(next);
    const auto following = earliest_ready(warp.groups);
    const std::uint32_t limit = following == warp.groups.end() ? UINT32_MAX : following->node;
    State state = State::ready;
    while (id && *id < limit && state == State::ready && turns_left > 0) {
      const Node::Kind kind = kernel_.nodes[*id].kind;
      id = run_node(warp, *id, lanes);
      if (kind == Node::Kind::latch) --turns_left;
      if (kind != Node::Kind::polling_latch) continue;
      ++polls_;
      polling_turns_left -= std::exchange(changes_seen, changes_) == changes_ ? cost_of_waiting : 1;
      if (polling_turns_left > 0) continue;
      polling_turns_left = polling_turns;
      state = State::yielded;
    }
    if (id) warp.add({*id, lanes, state});
  }

  const bool has_yielded = warp.lanes_in(State::yielded) != 0;
  if (has_yielded) {
    for (Group group : std::exchange(warp.groups, {})) {
      if (group.state == State::yielded) group.state = State::ready;
      warp.add(group);
    }
  }
  return has_yielded || turns_left == 0;
}

}  // namespace heddle::check
