#include "backend/opencl/simplify.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "backend/host/basic_blocks.hpp"
#include "backend/opencl/addresses.hpp"
#include "base/rounding.hpp"

namespace heddle::opencl {
namespace {

using host::Action;
using host::Bits;
using host::Code;
using host::Query;
using host::Source;
using host::Step;
using host::Window;

std::optional<Bits> answer(const Query& query, const Code& code, std::uint64_t constant_bytes) {
  switch (query.kind) {
    case Query::Kind::window_base: return base_of(query.window);
    case Query::Kind::local_frame: return host::window_start;
    case Query::Kind::dynamic_shared: return host::window_start + code.static_shared_bytes;
    case Query::Kind::cluster_shape: return 1;
    case Query::Kind::window_size:
      if (query.window == Window::shared) return std::nullopt;
      if (query.window == Window::constant) return constant_bytes;
      return query.window == Window::local ? code.frame_bytes : code.argument_bytes;
    default: return std::nullopt;
  }
}

/// An approximation is left to the device, so that it is the same for a constant and a variable.
std::optional<Bits> evaluate(const Step& step) {
  if (std::ranges::any_of(step.sources, &Source::is_register) ||
      step.form.has(ptx::Modifier::approx) || step.form.has(ptx::Modifier::full))
    return std::nullopt;
  std::array<Bits, 4> in{};
  for (std::size_t i = 0; i < std::min(in.size(), step.sources.size()); ++i)
    in[i] = step.sources[i].value;
  return step.meaning(step.form, in[0], in[1], in[2], in[3]);
}

bool has_effect(const Step& step) {
  switch (step.action) {
    case Action::compute:
    case Action::query:
    case Action::prefetch: return false;
    case Action::load: return step.is_ordered();
    case Action::async: return !step.only_orders();
    case Action::fence: return step.form.opcode() != ptx::Opcode::nanosleep;
    default: return true;
  }
}

std::vector<bool> find_live_steps(const Code& code) {
  std::vector<std::vector<std::uint32_t>> writers(code.register_bits.size());
  std::vector<std::uint32_t> work;
  for (std::uint32_t i = 0; i < code.steps.size(); ++i) {
    for (const host::Register reg : code.steps[i].results) writers[reg].push_back(i);
    if (has_effect(code.steps[i])) work.push_back(i);
  }
  std::vector<bool> is_live(code.steps.size());
  while (!work.empty()) {
    const std::uint32_t index = work.back();
    work.pop_back();
    if (is_live[index]) continue;
    is_live[index] = true;
    for (const Source source : code.steps[index].sources) {
      if (!source.is_register) continue;
      work.insert(work.end(), writers[source.reg()].begin(), writers[source.reg()].end());
      writers[source.reg()].clear();
    }
  }
  return is_live;
}

}  // namespace

Frame shorten_stack(Code& code, std::uint64_t needed) {
  if (!code.has_routines) return {.bytes = code.frame_bytes};
  const auto unused = static_cast<std::uint32_t>(
      host::stack_bytes - std::min<std::uint64_t>(round_up(needed, 256), host::stack_bytes));
  // The first two steps of such a kernel set the top of its stack.
  code.steps.at(1).sources.at(0) = Source::constant(host::window_start + unused);
  return {host::window_start + unused, code.frame_bytes - unused};
}

void fold_constants(Code& code, std::uint64_t constant_bytes) {
  std::vector<std::uint32_t> writes(code.register_bits.size());
  for (const Step& step : code.steps) {
    for (const host::Register reg : step.results) ++writes[reg];
  }
  std::vector<std::optional<Bits>> values(writes.size());
  const auto substitute = [&](Step& step) {
    for (Source& source : step.sources) {
      if (!source.is_register) continue;
      if (const std::optional<Bits> value = values[source.reg()]) source = Source::constant(*value);
    }
  };
  for (Step& step : code.steps) {
    substitute(step);
    if (step.results.size() != 1 || writes[step.results[0]] != 1) continue;
    if (step.action == Action::compute) values[step.results[0]] = evaluate(step);
    if (step.action == Action::query)
      values[step.results[0]] = answer(step.query, code, constant_bytes);
  }
  // A use may stand before its definition.
  for (Step& step : code.steps) substitute(step);
}

void remove_dead_steps(Code& code) {
  const std::vector<bool> is_live = find_live_steps(code);
  std::vector<std::uint32_t> new_index(code.steps.size());
  std::vector<Step> kept;
  for (std::size_t i = 0; i < code.steps.size(); ++i) {
    new_index[i] = static_cast<std::uint32_t>(kept.size());
    if (is_live[i]) kept.push_back(std::move(code.steps[i]));
  }
  for (Step& step : kept) step.target = new_index[step.target];
  code.steps = std::move(kept);
}

void split_reused_registers(Code& code) {
  const std::vector<host::BasicBlock> blocks = host::find_basic_blocks(code);
  std::set<host::Register> split;
  for (const host::BasicBlock& block : blocks) {
    // Backwards, so that a value's uses come before its definition.
    std::set<host::Register> kept;
    for (const std::uint32_t next : block.successors)
      kept.insert(blocks[next].live_in.begin(), blocks[next].live_in.end());
    std::map<host::Register, std::vector<Source*>> uses;
    for (std::uint32_t i = block.end_step; i-- > block.first_step;) {
      for (host::Register& reg : code.steps[i].results) {
        const std::vector<Source*> readers = std::exchange(uses[reg], {});
        if (kept.erase(reg) != 0 || code.register_bits[reg] != 64) continue;
        split.insert(reg);
        reg = static_cast<host::Register>(code.register_bits.size());
        code.register_bits.push_back(64);
        for (Source* reader : readers) *reader = Source::of(reg);
      }
      for (Source& source : code.steps[i].sources) {
        if (source.is_register) uses[source.reg()].push_back(&source);
      }
    }
  }
  std::erase_if(code.known_pointers, [&](host::Register reg) { return split.contains(reg); });
}

}  // namespace heddle::opencl
