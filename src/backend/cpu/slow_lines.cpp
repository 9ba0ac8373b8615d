#include "backend/cpu/slow_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "backend/cpu/gang_block.hpp"
#include "backend/host/order_nodes.hpp"
#include "backend/host/queue.hpp"

namespace heddle::cpu {
namespace {

using host::Action;
using ptx::Modifier;

/// For each step. The kernel's `Graph` would not tell, since a barrier cuts the loops that it is
/// in.
std::vector<bool> find_steps_in_loops(const host::Code& code) {
  const std::vector<BasicBlock> blocks = host::find_basic_blocks(code);
  // Node 0 comes before the kernel, so that every loop is entered from outside.
  std::vector<host::FlowNode> nodes = {{.successors = {1}}, {}};
  std::vector<std::uint32_t> block_of = {0, 0};
  std::vector<std::uint32_t> node_of(blocks.size());
  node_of[0] = 1;
  for (std::size_t id = 1; id < nodes.size(); ++id) {
    for (const std::uint32_t successor : blocks[block_of[id]].successors) {
      if (node_of[successor] == 0) {
        node_of[successor] = static_cast<std::uint32_t>(nodes.size());
        nodes.push_back({.rank = successor});
        block_of.push_back(successor);
      }
      nodes[id].successors.push_back(node_of[successor]);
    }
  }
  const bool is_all_loops = !host::order_nodes(nodes);
  std::vector<bool> is_in_loop(code.steps.size(), is_all_loops);
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    if (!nodes[node_of[block]].loop) continue;
    std::fill(is_in_loop.begin() + blocks[block].first_step,
              is_in_loop.begin() + blocks[block].end_step, true);
  }
  return is_in_loop;
}

/// For each step, a number that those of one PTX instruction share.
std::vector<std::uint32_t> number_instructions(const host::Code& code) {
  std::vector<std::uint32_t> numbers(code.steps.size());
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    const host::Step& step = code.steps[i];
    const bool begins = step.begins_instruction || step.text_line != code.steps[i - 1].text_line;
    numbers[i] = numbers[i - 1] + (begins ? 1 : 0);
  }
  return numbers;
}

std::string instruction_of(const host::Step& step) {
  if (step.action != Action::call) return step.form.to_string();
  switch (step.callee) {
    case host::LibraryCall::print: return "printf";
    case host::LibraryCall::note_assertion: return "assert";
    case host::LibraryCall::allocate: return "malloc";
    case host::LibraryCall::release: break;
  }
  return "free";
}

std::string remedy_for_access(const host::Step& step, std::int64_t stride) {
  if (step.is_indivisible()) {
    return "Its ordering or cache operator makes each thread's elements move as one: use a plain "
           "access if no other thread waits for them.";
  }
  if (step.window == host::Window::local) {
    return "Each thread has its own local memory: index small arrays with constants, so that they "
           "stay in registers. Recursion uses it too, as do sin and cos of huge angles.";
  }
  if (stride != 0) {
    return fmt::format(
        "Neighbouring threads are {} bytes apart: swap the axes, or keep each field in an array of "
        "its own.",
        std::abs(stride));
  }
  return "Each thread has an address of its own: where you can, index with the thread's x plus a "
         "value that all threads share.";
}

std::string remedy_for_arithmetic(const ptx::Form& form) {
  if (form.has(Modifier::rz) || form.has(Modifier::rm) || form.has(Modifier::rp))
    return "It has no compiled form with this rounding: round to nearest if you can.";
  if (form.has(Modifier::sat)) return "It has no compiled form: clamp with min and max instead.";
  return "It has no compiled form: use 32-bit arithmetic, or keep it out of the hot code.";
}

std::string remedy_for(const host::Step& step, const Note& note) {
  const bool calls = note.kind == SlowKind::call_out;
  if (step.matrix)
    return "The runtime does it for the whole warp: for speed here, use the library's kernels.";
  switch (step.action) {
    case Action::load:
    case Action::store: return remedy_for_access(step, note.stride);
    case Action::atomic:
      return calls ? "It has no compiled form: use an add, min, max or cas of 32 or 64 bits."
                   : "Atomics go one thread at a time: combine values in the thread or the warp "
                     "first.";
    case Action::warp:
      return calls ? "Only shuffles, and votes and reductions with one mask for all lanes, are "
                     "compiled."
                   : "The lane to read is not a constant: unroll the loop, or read one lane for "
                     "the whole warp.";
    case Action::async:
      return "Nothing overlaps on this device: plain loads, stores and barriers are faster here.";
    case Action::compute: return remedy_for_arithmetic(step.form);
    default: return "The runtime does it: keep it out of the hot code.";
  }
}

void add_if_new(std::vector<std::string>& list, std::string text) {
  if (std::ranges::find(list, text) == list.end()) list.push_back(std::move(text));
}

struct Tally {
  SlowLine line;
  std::set<std::uint32_t> instructions;
  std::vector<std::string> remedies;
};

}  // namespace

std::vector<SlowLine> slow_lines_of(backend::Kernel& kernel, Dim3 block) {
  const auto executable = dynamic_cast<host::Kernel&>(kernel).executable(block, host::Reach::arena);
  const host::Code& code = executable->code();
  const std::vector<bool> is_in_loop = find_steps_in_loops(code);
  const std::vector<std::uint32_t> instruction_numbers = number_instructions(code);

  // A line gets its first few remedies, so those of loops come first.
  constexpr std::size_t most_remedies = 2;
  std::vector<Note> notes = notes_of(*executable);
  std::ranges::sort(notes, {}, [&](const Note& note) {
    return std::tuple(!is_in_loop[note.step], note.step, note.stride);
  });

  std::map<std::tuple<std::string, int, SlowKind>, Tally> tallies;
  for (const Note& note : notes) {
    const host::Step& step = code.steps[note.step];
    const Location location = code.location_of(step);
    auto& [line, instructions, remedies] = tallies[{location.file, location.line, note.kind}];
    line.location = location;
    line.kind = note.kind;
    line.is_in_loop = line.is_in_loop || is_in_loop[note.step];
    add_if_new(line.instructions, instruction_of(step));
    instructions.insert(instruction_numbers[note.step]);
    if (remedies.size() < most_remedies) add_if_new(remedies, remedy_for(step, note));
  }

  std::vector<SlowLine> lines;
  lines.reserve(tallies.size());
  for (auto& [place, tally] : tallies) {
    tally.line.count = static_cast<std::uint32_t>(tally.instructions.size());
    tally.line.remedy = fmt::format("{}", fmt::join(tally.remedies, " "));
    lines.push_back(std::move(tally.line));
  }
  return lines;
}

}  // namespace heddle::cpu
