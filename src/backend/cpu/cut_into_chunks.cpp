#include "backend/cpu/cut_into_chunks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/host/order_nodes.hpp"

namespace heddle::cpu {
namespace {

using host::Action;
using host::BasicBlock;
using host::FlowNode;

/// In chunks' sizes: the largest loop that is never cut, and how far a cut may be put off.
constexpr std::uint64_t largest_whole_loop = 16;
constexpr std::uint64_t farthest_cut = 8;

// What speaks against a cut, where each live register counts 1.
constexpr double cost_of_a_pause = 16;
constexpr double cost_of_each_size_off = 32;
constexpr double cost_of_each_loop = 64;
constexpr double cost_of_parting = 300;  // other edges cross it, so lanes may stop apart

constexpr std::uint32_t nowhere = UINT32_MAX;

std::vector<bool> find_exits(const host::Code& code, const std::vector<BasicBlock>& blocks) {
  std::vector<bool> exits(blocks.size());
  for (std::size_t b = blocks.size(); b-- > 0;) {
    const Action first = code.steps[blocks[b].first_step].action;
    exits[b] =
        first == Action::exit || (first == Action::branch && blocks[b].successors.size() == 1 &&
                                  exits[blocks[b].successors[0]]);
  }
  return exits;
}

/// The place before a step, in an order of the steps in which each loop is contiguous.
struct Gap {
  std::uint32_t step = nowhere;
  std::uint64_t weight = 0;  ///< of all before it
  double cost = 0;           ///< of a cut here
  bool is_allowed = true;
  bool is_free = false;  ///< all threads stop here anyway
};

class Cutter {
 public:
  Cutter(const host::Code& code, std::uint32_t size)
      : code_(code), size_(size), blocks_(find_basic_blocks(code)), places_(code.steps.size()) {}

  Chunks run() {
    std::vector<std::uint32_t> cuts;
    if (is_long() && order_blocks()) {
      list_gaps();
      weigh_edges();
      weigh_loops();
      cuts = choose_cuts();
    }
    Chunks chunks{cuts.empty() ? std::move(blocks_) : find_basic_blocks(code_, cuts)};
    const std::vector<bool> exits = find_exits(code_, chunks.blocks);
    chunks.places.resize(exits.size());
    for (std::size_t b = 0; b < exits.size(); ++b) {
      chunks.places[b] = places_[chunks.blocks[b].first_step];
      chunks.places[b].exits = exits[b];
    }
    return chunks;
  }

 private:
  [[nodiscard]] bool is_long() const {
    return std::transform_reduce(code_.steps.begin(), code_.steps.end(), std::uint64_t{0},
                                 std::plus(), weight_of) > size_;
  }

  /// Of the blocks that can be reached and do more than exit.
  bool order_blocks() {
    const std::vector<bool> exits = find_exits(code_, blocks_);
    std::vector<std::uint32_t> node_of(blocks_.size(), nowhere);
    flow_.resize(1);  // an entry, since the first block may head a loop
    block_of_ = {nowhere};
    const std::vector<std::uint32_t> first = {0};
    for (std::size_t id = 0; id < flow_.size(); ++id) {
      for (const std::uint32_t block : id == 0 ? first : blocks_[block_of_[id]].successors) {
        if (exits[block]) continue;
        if (node_of[block] == nowhere) {
          node_of[block] = static_cast<std::uint32_t>(flow_.size());
          flow_.push_back({.rank = block + 1});
          block_of_.push_back(block);
        }
        flow_[id].successors.push_back(node_of[block]);
      }
    }
    order_ = order_nodes(flow_).value_or(order_);
    block_of_.resize(flow_.size(), nowhere);
    return !order_.empty();
  }

  void list_gaps() {
    first_gap_.resize(flow_.size());
    live_in_block_.assign(code_.register_bits.size(), nowhere);
    std::uint64_t weight = 0;
    for (const std::uint32_t id : order_) {
      first_gap_[id] = gaps_.size();
      if (block_of_[id] == nowhere) continue;
      const BasicBlock& block = blocks_[block_of_[id]];
      for (std::uint32_t step = block.first_step; step < block.end_step; ++step) {
        places_[step].turn = static_cast<std::uint32_t>(gaps_.size());
        gaps_.push_back({.step = step, .weight = weight, .cost = cost_of_a_pause});
        weight += weight_of(code_.steps[step]);
      }
      weigh_live_registers(block_of_[id]);
    }
    gaps_.push_back({.weight = weight, .is_free = true});
  }

  /// For the block whose gaps were listed last.
  void weigh_live_registers(std::uint32_t block) {
    int count = 0;
    const auto set = [&](host::Register reg, bool is_live) {
      count += (is_live ? 1 : 0) - (live_in_block_[reg] == block ? 1 : 0);
      live_in_block_[reg] = is_live ? block : nowhere;
    };
    for (const std::uint32_t successor : blocks_[block].successors) {
      for (const host::Register reg : blocks_[successor].live_in) set(reg, true);
    }
    auto gap = gaps_.rbegin();
    for (std::uint32_t step = blocks_[block].end_step; step-- > blocks_[block].first_step; ++gap) {
      for (const host::Register reg : code_.steps[step].results) set(reg, false);
      for (const host::Source source : code_.steps[step].sources) {
        if (source.is_register) set(source.reg(), true);
      }
      gap->cost += count;
    }
  }

  /// Counts the forward edges that leap over each gap.
  void weigh_edges() {
    std::vector<int> changes(gaps_.size() + 1);
    for (std::size_t id = 0; id < flow_.size(); ++id) {
      if (block_of_[id] == nowhere) continue;
      const BasicBlock& block = blocks_[block_of_[id]];
      const std::size_t next = first_gap_[id] + block.end_step - block.first_step;
      for (const std::uint32_t successor : flow_[id].successors) {
        ++changes[next];
        --changes[first_gap_[successor]];
      }
    }
    int leaps = 0;
    for (std::size_t i = 0; i + 1 < gaps_.size(); ++i) {
      leaps += changes[i];
      if (leaps > 0) gaps_[i].cost += cost_of_parting + leaps;
      gaps_[i].is_free = leaps == 0 && code_.steps[gaps_[i].step].action == Action::barrier;
    }
  }

  /// Outer loops come first.
  void weigh_loops() {
    for (const std::uint32_t id : order_) {
      if (flow_[id].loop != id) continue;
      const std::size_t end = first_gap_[flow_[id].latch];
      const std::span<Gap> body = std::span(gaps_).first(end).subspan(first_gap_[id]);
      const bool stays_whole = gaps_[end].weight - body[0].weight <= largest_whole_loop * size_;
      for (Gap& gap : body.subspan(1)) {
        gap.cost += cost_of_each_loop;
        gap.is_allowed = gap.is_allowed && !stays_whole;
      }
      if (stays_whole) continue;
      ChunkPlace& header = places_[body[0].step];
      // Lanes that go round again wait for the rest to end their turn.
      header.turn = static_cast<std::uint32_t>(end - 1);
      // An outer loop may leave its chunk only through an inner one, so that one yields for it.
      const std::optional<std::uint32_t> outer = flow_[id].outer_loop;
      header.yields = outer ? places_[gaps_[first_gap_[*outer]].step].yields
                            : std::ranges::any_of(body, [&](const Gap& gap) {
                                return code_.steps[gap.step].polls();
                              });
    }
  }

  /// The best end for a segment that starts at the gap `start`.
  [[nodiscard]] std::size_t next_stop(std::size_t start) const {
    std::size_t best = 0;
    double lowest = 0;
    for (std::size_t i = start + 1;; ++i) {
      const Gap& gap = gaps_[i];
      const double sizes = static_cast<double>(gap.weight - gaps_[start].weight) / size_;
      if (best != 0 && sizes > farthest_cut) return best;
      const double off = cost_of_each_size_off * std::abs(sizes - 1);
      if (gap.is_free) return best == 0 || sizes <= 1 || off <= lowest ? i : best;
      if (!gap.is_allowed || sizes < 0.5 || (best != 0 && gap.cost + off >= lowest)) continue;
      best = i;
      lowest = gap.cost + off;
    }
  }

  /// Numbers the chunks, and gives the steps that start them.
  std::vector<std::uint32_t> choose_cuts() {
    std::vector<std::uint32_t> cuts;
    for (std::size_t start = 0; start + 1 < gaps_.size();) {
      const std::size_t end = next_stop(start);
      for (; start < end; ++start)
        places_[gaps_[start].step].chunk = static_cast<std::uint32_t>(cuts.size());
      if (!gaps_[end].is_free) cuts.push_back(gaps_[end].step);
    }
    return cuts;
  }

  const host::Code& code_;
  std::uint32_t size_;
  std::vector<BasicBlock> blocks_;
  std::vector<ChunkPlace> places_;  // by step
  std::vector<FlowNode> flow_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> block_of_;       // by node; nowhere for the entry and latches
  std::vector<std::size_t> first_gap_;        // by node
  std::vector<Gap> gaps_;                     // and one for the end
  std::vector<std::uint32_t> live_in_block_;  // by register
};

}  // namespace

std::uint32_t weight_of(const host::Step& step) {
  if (step.action == Action::query || step.action == Action::exit) return 1;
  if (step.action == Action::compute) return step.form.opcode() == ptx::Opcode::mov ? 0 : 1;
  return 4;
}

Chunks cut_into_chunks(const host::Code& code, std::uint32_t size) {
  return Cutter(code, size).run();
}

}  // namespace heddle::cpu
