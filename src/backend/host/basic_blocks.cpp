#include "backend/host/basic_blocks.hpp"

#include <utility>

namespace heddle::host {
namespace {

constexpr std::uint32_t nowhere = UINT32_MAX;

std::vector<bool> find_leaders(const Code& code, std::span<const std::uint32_t> given) {
  std::vector<bool> leads(code.steps.size() + 1);
  leads[0] = true;
  for (const std::uint32_t step : given) leads[step] = true;
  for (std::size_t i = 0; i < code.steps.size(); ++i) {
    const Action action = code.steps[i].action;
    if (action == Action::branch) leads[code.steps[i].target] = true;
    if (action == Action::barrier || (action == Action::warp && !code.steps[i].matrix))
      leads[i] = true;
    if (action == Action::branch || action == Action::barrier || action == Action::trap ||
        action == Action::exit) {
      leads[i + 1] = true;
    }
  }
  // The whole warp has come to a matrix step, so those that follow it in a block need not wait.
  bool is_gathered = false;
  for (std::size_t i = 0; i < code.steps.size(); ++i) {
    is_gathered = is_gathered && !leads[i];
    if (code.steps[i].matrix && !std::exchange(is_gathered, true)) leads[i] = true;
  }
  return leads;
}

std::vector<std::uint32_t> successors_of(const Step& last, std::uint32_t taken,
                                         std::uint32_t next) {
  if (last.action == Action::trap || last.action == Action::exit) return {};
  if (last.action != Action::branch || taken == next) return {next};
  if (!last.sources[0].is_register)
    return {(last.sources[0].value != 0) == last.branch_on ? taken : next};
  return last.branch_on ? std::vector{taken, next} : std::vector{next, taken};
}

/// Walks back from each register's reads to its writes, so the work is that of the answer's size.
void find_live_registers(const Code& code, std::vector<BasicBlock>& blocks) {
  const std::size_t count = code.register_bits.size();
  std::vector<std::vector<std::uint32_t>> readers(count);
  std::vector<std::vector<std::uint32_t>> writers(count);
  std::vector<std::vector<std::uint32_t>> predecessors(blocks.size());
  for (std::uint32_t b = 0; b < blocks.size(); ++b) {
    for (const std::uint32_t successor : blocks[b].successors) predecessors[successor].push_back(b);
    const auto is_written = [&](Register reg) {
      return !writers[reg].empty() && writers[reg].back() == b;
    };
    for (std::uint32_t i = blocks[b].first_step; i < blocks[b].end_step; ++i) {
      for (const Source source : code.steps[i].sources) {
        if (source.is_register && !is_written(source.reg())) readers[source.reg()].push_back(b);
      }
      for (const Register reg : code.steps[i].results) {
        if (!is_written(reg)) writers[reg].push_back(b);
      }
    }
  }

  std::vector<Register> written(blocks.size(), nowhere);
  for (Register reg = 0; reg < count; ++reg) {
    for (const std::uint32_t b : writers[reg]) written[b] = reg;
    std::vector<std::uint32_t> work = std::move(readers[reg]);
    while (!work.empty()) {
      const std::uint32_t b = work.back();
      work.pop_back();
      if (!blocks[b].live_in.empty() && blocks[b].live_in.back() == reg) continue;
      blocks[b].live_in.push_back(reg);
      for (const std::uint32_t predecessor : predecessors[b]) {
        if (written[predecessor] != reg) work.push_back(predecessor);
      }
    }
  }
}

}  // namespace

std::vector<BasicBlock> find_basic_blocks(const Code& code,
                                          std::span<const std::uint32_t> leaders) {
  const std::vector<bool> leads = find_leaders(code, leaders);
  std::vector<BasicBlock> blocks;
  std::vector<std::uint32_t> block_of(code.steps.size());
  for (std::uint32_t i = 0; i < code.steps.size(); ++i) {
    if (leads[i]) blocks.push_back({.first_step = i});
    blocks.back().end_step = i + 1;
    block_of[i] = static_cast<std::uint32_t>(blocks.size() - 1);
  }
  for (std::uint32_t b = 0; b < blocks.size(); ++b) {
    const Step& last = code.steps[blocks[b].end_step - 1];
    blocks[b].successors = successors_of(last, block_of[last.target], b + 1);
  }
  find_live_registers(code, blocks);
  return blocks;
}

}  // namespace heddle::host
