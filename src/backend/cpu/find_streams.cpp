#include "backend/cpu/find_streams.hpp"

#include <algorithm>
#include <span>

namespace heddle::cpu {
namespace {

using host::Action;

/// What a register is computed from, anywhere in the kernel.
struct Origins {
  std::uint64_t pointers = 0;  ///< a bit for each 64-bit parameter
  bool block_x = false;
  bool grid_x = false;

  void add(const Origins& other) {
    pointers |= other.pointers;
    block_x = block_x || other.block_x;
    grid_x = grid_x || other.grid_x;
  }
};

bool is_global_access(const host::Step& step) {
  return (step.action == Action::load || step.action == Action::store ||
          step.action == Action::atomic) &&
         !step.window && step.sources[0].is_register;
}

Origins origins_of(const host::Step& step, const std::vector<Origins>& registers) {
  if (step.action == Action::query && step.query.kind == host::Query::Kind::special) {
    return {.block_x = step.query.special == ptx::Special::ctaid_x,
            .grid_x = step.query.special == ptx::Special::nctaid_x};
  }
  if (step.action == Action::load && step.window == host::Window::param &&
      size_of(step.element_type()) == 8) {
    return {.pointers = std::uint64_t{1} << (step.sources[0].value + step.offset) / 8 % 64};
  }
  Origins origins;
  for (const host::Source source : step.sources) {
    if (step.action == Action::compute && source.is_register) origins.add(registers[source.reg()]);
  }
  return origins;
}

std::vector<Origins> find_origins(const host::Code& code) {
  std::vector<Origins> registers(code.register_bits.size());
  for (int pass = 0; pass < 2; ++pass) {  // the second carries them around loops
    for (const host::Step& step : code.steps) {
      const Origins origins = origins_of(step, registers);
      for (const host::Register result : step.results) registers[result].add(origins);
    }
  }
  return registers;
}

/// By step: whether a later branch leads back over it.
std::vector<bool> find_repeated(const host::Code& code) {
  std::vector<bool> repeated(code.steps.size());
  std::size_t earliest = code.steps.size();
  for (std::size_t i = code.steps.size(); i-- > 0;) {
    const host::Step& step = code.steps[i];
    if (step.action == Action::branch && step.target <= i)
      earliest = std::min<std::size_t>(earliest, step.target);
    repeated[i] = earliest <= i;
  }
  return repeated;
}

/// Where there are many, they mostly overlap, or are not what takes the time.
void drop_if_many(std::vector<bool>& marks) {
  constexpr int most = 12;
  if (std::ranges::count(marks, true) > most) marks.assign(marks.size(), false);
}

}  // namespace

std::uint64_t Streams::least_blocks_to_stream(Dim3 block) const {
  // Systems report the cache of a whole socket, of which one core may reach an eighth.
  constexpr std::uint64_t cache = std::uint64_t{32} << 20;
  return cache / (block.count() * output_bytes) + 1;
}

Streams find_streams(const host::Code& code) {
  const std::vector<Origins> registers = find_origins(code);
  const std::vector<bool> repeated = find_repeated(code);
  std::uint64_t read = 0;
  for (const host::Step& step : code.steps) {
    if (is_global_access(step) && step.action != Action::store)
      read |= registers[step.sources[0].reg()].pointers;
  }
  Streams streams{std::vector<bool>(code.steps.size()), std::vector<bool>(code.steps.size())};
  for (std::size_t i = 0; i < code.steps.size(); ++i) {
    const host::Step& step = code.steps[i];
    if (!is_global_access(step)) continue;
    const Origins& address = registers[step.sources[0].reg()];
    streams.is_continued[i] = address.block_x && (!repeated[i] || address.grid_x);
    streams.is_output[i] =
        step.action == Action::store && address.pointers != 0 && (address.pointers & read) == 0;
    if (streams.is_output[i])
      streams.output_bytes += std::int64_t{step.element_count()} * size_of(step.element_type());
  }
  const auto has = [&](auto is_such) { return std::ranges::any_of(code.steps, is_such); };
  streams.may_pass_caches = !has(&host::Step::is_ordered) && !has(&host::Step::polls);
  if (has([](const host::Step& step) { return step.action == Action::prefetch; }))
    streams.is_continued.assign(code.steps.size(), false);
  drop_if_many(streams.is_continued);
  drop_if_many(streams.is_output);
  return streams;
}

void mark_sweeps(const host::Code& code, Chunks& chunks) {
  constexpr std::size_t longest = 128;
  // Lanes that leave the loop at different turns would have to meet again for these.
  const auto needs_the_warp = [](const host::Step& step) {
    return step.action == Action::warp || step.polls();
  };
  if (std::ranges::any_of(code.steps, needs_the_warp)) return;
  const std::vector<Origins> registers = find_origins(code);
  const auto strides_by_the_grid = [&](const host::Step& step) {
    if (!is_global_access(step)) return false;
    const Origins& address = registers[step.sources[0].reg()];
    return address.block_x && address.grid_x;
  };
  for (std::size_t b = 0; b < chunks.blocks.size(); ++b) {
    const std::size_t first = chunks.blocks[b].first_step;
    for (std::size_t i = first; i < std::min(first + longest, code.steps.size()); ++i) {
      const host::Step& step = code.steps[i];
      if (step.action == Action::barrier) break;
      if (step.action != Action::branch || step.target > i) continue;
      const auto body = std::span(code.steps).first(i).subspan(first);
      chunks.places[b].sweeps =
          step.target == first && std::ranges::any_of(body, strides_by_the_grid);
      break;
    }
  }
}

}  // namespace heddle::cpu
