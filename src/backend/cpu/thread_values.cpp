#include "backend/cpu/thread_values.hpp"

#include <algorithm>
#include <array>

#include "backend/cpu/access.hpp"
#include "backend/host/block.hpp"
#include "base/rounding.hpp"

namespace heddle::cpu {
namespace {

using host::Action;
using host::Bits;

bool is_known_while_compiling(const host::Query& query) {
  using enum ptx::Special;
  if (query.kind != host::Query::Kind::special)
    return query.kind == host::Query::Kind::dynamic_shared;
  return query.special <= ntid_z || query.special == laneid || query.special == warpid;
}

/// A store must give each lane a place of its own.
std::optional<Pattern> pattern_of(const std::vector<Bits>& addresses, const Operation& access,
                                  const Gang& gang) {
  const auto size = static_cast<Bits>(Elements::of(access).size);
  const Bits most_places = Bits{2} * gang.width;
  Pattern pattern{.bases = std::vector<std::uint32_t>(gang.count(), UINT32_MAX),
                  .places = std::vector(gang.width, -1)};
  for (std::uint32_t g = 0; g < gang.count(); ++g) {
    std::uint32_t& base = pattern.bases[g];
    for (int lane = 0; lane < gang.width; ++lane) {
      if (const auto thread = gang.thread_of(g, lane))
        base = std::min(base, static_cast<std::uint32_t>(addresses[*thread]));
    }
    for (int lane = 0; lane < gang.width; ++lane) {
      const auto thread = gang.thread_of(g, lane);
      if (!thread) continue;
      const Bits distance = static_cast<std::uint32_t>(addresses[*thread]) - base;
      if (distance % size != 0 || distance / size >= most_places) return std::nullopt;
      int& place = pattern.places[lane];
      if (place >= 0 && place != static_cast<int>(distance / size)) return std::nullopt;
      place = static_cast<int>(distance / size);
    }
  }
  std::vector<int> sorted = pattern.places;
  std::erase(sorted, -1);
  std::ranges::sort(sorted);

  if (access.results.empty() && std::ranges::adjacent_find(sorted) != sorted.end())
    return std::nullopt;
  pattern.length = static_cast<int>(round_up(sorted.back() + 1, 8));
  return pattern;
}

std::vector<std::uint32_t> true_lanes_of(const std::vector<Bits>& truths, const Gang& gang) {
  std::vector<std::uint32_t> sets(gang.count());
  for (std::uint32_t g = 0; g < gang.count(); ++g) {
    for (int lane = 0; lane < gang.width; ++lane) {
      if (const auto thread = gang.thread_of(g, lane))
        sets[g] |= static_cast<std::uint32_t>(truths[*thread] & 1) << lane;
    }
  }
  return sets;
}

}  // namespace

ThreadValues::ThreadValues(const host::Code& code, Dim3 block)
    : code_(code), block_(block), only_writer_(code.register_bits.size()) {
  std::vector<bool> is_written(code.register_bits.size());
  for (const host::Step& step : code.steps) {
    for (const host::Register reg : step.results) {
      only_writer_[reg] = is_written[reg] ? nullptr : &step;
      is_written[reg] = true;
    }
  }
}

const ThreadValues::Values* ThreadValues::values_of(host::Register reg, int depth) {
  constexpr int deepest = 32;
  constexpr std::size_t most_values = std::size_t{1} << 21;
  // While it is being worked out it is unknown, which ends a cycle.
  const auto [place, is_new] = known_.try_emplace(reg);
  std::optional<Values>& values = place->second;
  if (is_new && only_writer_[reg] != nullptr && depth < deepest && evaluated_ < most_values)
    values = evaluate(*only_writer_[reg], depth);
  return values ? &*values : nullptr;
}

std::optional<ThreadValues::Values> ThreadValues::evaluate(const host::Step& step, int depth) {
  const bool is_query = step.action == Action::query && is_known_while_compiling(step.query);
  // An approximation's inline form need not give the bits of its meaning.
  const bool is_exact =
      step.action == Action::compute && kind_of(step.form.type()) != ptx::TypeKind::floating;
  if (!is_query && !is_exact) return std::nullopt;
  std::array<const Values*, 4> sources{};
  for (std::size_t i = 0; i < step.sources.size(); ++i) {
    if (!step.sources[i].is_register) continue;
    sources[i] = values_of(step.sources[i].reg(), depth + 1);
    if (sources[i] == nullptr) return std::nullopt;
  }
  const host::BlockContext unused;
  Values values(block_.count());
  for (std::uint32_t thread = 0; thread < values.size(); ++thread) {
    std::array<Bits, 4> in{};
    for (std::size_t i = 0; i < step.sources.size(); ++i)
      in[i] = sources[i] != nullptr ? (*sources[i])[thread] : step.sources[i].value;
    values[thread] = is_query ? answer(step.query, code_, block_, unused, thread)
                              : step.meaning(step.form, in[0], in[1], in[2], in[3]);
  }
  evaluated_ += values.size();
  return values;
}

KnownLanes ThreadValues::in_gangs(const Graph& graph, const LaneFacts& facts, const Gang& gang) {
  KnownLanes known;
  for (const Node& node : graph.nodes) {
    for (const Operation& operation : node.operations) {
      const host::Step& step = *operation.step;
      if (step.action == Action::compute && step.form.opcode() == ptx::Opcode::setp &&
          facts.shapes[operation.results[0]].is_varying()) {
        if (const Values* truths = values_of(step.results[0]))
          known.true_lanes[&step] = true_lanes_of(*truths, gang);
      }
      // Wider accesses are better transposed.
      if (!is_load_or_store(operation) || step.window != host::Window::shared ||
          !step.sources[0].is_register || !facts.shapes[operation.sources[0]].is_varying() ||
          Elements::of(operation).count != 1) {
        continue;
      }
      const Values* addresses = values_of(step.sources[0].reg());
      if (auto pattern = addresses ? pattern_of(*addresses, operation, gang) : std::nullopt)
        known.patterns[&step] = std::move(*pattern);
    }
  }
  return known;
}

}  // namespace heddle::cpu
