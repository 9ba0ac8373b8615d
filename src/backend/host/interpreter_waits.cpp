// Whose turn it is in an interpreted block, and how waits at warp steps and barriers end.

#include <algorithm>
#include <bit>

#include "backend/host/interpreter.hpp"
#include "backend/host/run_in_block.hpp"

namespace heddle::host {
namespace {

template <class Visit>
void for_each_thread(std::uint32_t warp, Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(warp * warp_size + std::countr_zero(lanes));
}

Lanes lane_of(std::uint32_t thread) { return Lanes{1} << (thread % warp_size); }

}  // namespace

const Step& Interpreter::step_of(std::uint32_t thread) const {
  return code_.steps[threads_[thread].step];
}

Lanes Interpreter::lanes_in(std::uint32_t warp, State state) const {
  Lanes lanes = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    lanes |= Lanes{threads_[warp * warp_size + lane].state == state} << lane;
  }
  return lanes;
}

Lanes Interpreter::live_lanes(std::uint32_t warp) const { return ~lanes_in(warp, State::exited); }

Outcome Interpreter::run() {
  constexpr int passes_before_yielding = 64;
  for (int pass = 0; pass < passes_before_yielding; ++pass) {
    for (std::uint32_t warp = 0; warp < warp_count_; ++warp) {
      if (const std::optional<Outcome> end = run_warp(warp)) return *end;
    }
    release_barriers();
    if (std::ranges::count(threads_, State::ready, &Thread::state) > 0) continue;
    const auto stuck =
        std::ranges::find_if(threads_, [](Thread t) { return t.state != State::exited; });
    if (stuck == threads_.end()) return Outcome::finished;
    current_ = static_cast<std::uint32_t>(stuck - threads_.begin());
    return Outcome::deadlocked;
  }
  return Outcome::yielded;
}

std::optional<Outcome> Interpreter::run_warp(std::uint32_t warp) {
  constexpr int rounds = 16;
  for (int round = 1; round <= rounds; ++round) {
    Lanes ready = lanes_in(warp, State::ready);
    if (ready == 0) break;
    for (; ready != 0; ready &= ready - 1) {
      if (const auto end = run_thread(warp * warp_size + std::countr_zero(ready))) return end;
    }
    complete_warp_steps(warp, round == rounds);
    arrive_at_barrier(warp);
  }
  return std::nullopt;
}

void Interpreter::complete_warp_steps(std::uint32_t warp, bool last_chance) {
  Lanes waiting = lanes_in(warp, State::at_warp_step);
  const bool others_may_come = !last_chance && lanes_in(warp, State::ready) != 0;
  while (waiting != 0) {
    const std::uint32_t first = warp * warp_size + std::countr_zero(waiting);
    const ptx::Form& form = step_of(first).form;
    const Bits members = source_of(first, member_mask_source);
    // `activemask` waits for no one in particular: it gathers the lanes that come to the same step.
    const bool by_place = form.opcode() == ptx::Opcode::activemask;
    Lanes together = 0;
    for_each_thread(warp, waiting, [&](std::uint32_t thread) {
      const bool same = by_place ? threads_[thread].step == threads_[first].step
                                 : step_of(thread).form == form &&
                                       source_of(thread, member_mask_source) == members;
      if (same) together |= lane_of(thread);
    });
    waiting &= ~together;
    if (by_place ? !others_may_come : (members & live_lanes(warp) & ~together) == 0) {
      complete_warp_step(warp, together);
    }
  }
}

void Interpreter::complete_matrix_step(std::uint32_t warp, Lanes lanes) {
  current_ = warp * warp_size + std::countr_zero(lanes);
  const Step& step = step_of(current_);
  const int width = step.matrix->tiles_in_a_register();
  WarpOperands& operands = *operands_;
  for_each_thread(warp, lanes, [&](std::uint32_t thread) {
    const auto lane = static_cast<int>(thread % warp_size);
    const std::span<const Bits> registers = registers_of(thread);
    const std::vector<Source>& sources = step_of(thread).sources;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Bits value = sources[i].is_register ? registers[sources[i].reg()] : sources[i].value;
      if (i < first_fragment_source) {
        operands.rows[i][lane] = value;
      } else {
        set_lane(&operands.in[(i - first_fragment_source) * width], width, lane, value);
      }
    }
  });
  run_matrix_step(step, context_, warp, operands);
  for_each_thread(warp, lanes, [&](std::uint32_t thread) {
    const std::span<Bits> registers = registers_of(thread);
    const std::vector<Register>& results = step_of(thread).results;
    for (std::size_t i = 0; i < results.size(); ++i)
      registers[results[i]] =
          get_lane(&operands.out[i * width], width, static_cast<int>(thread % warp_size));
    threads_[thread] = {.step = threads_[thread].step + 1};
  });
}

void Interpreter::complete_warp_step(std::uint32_t warp, Lanes lanes) {
  if (step_of(warp * warp_size + std::countr_zero(lanes)).matrix)
    return complete_matrix_step(warp, lanes);
  WarpExchange exchange{};
  for_each_thread(warp, lanes, [&](std::uint32_t thread) {
    for (std::size_t i = 0; i < exchange.sources.size(); ++i) {
      exchange.sources[i][thread % warp_size] = source_of(thread, i);
    }
  });
  exchange_in_warp(step_of(warp * warp_size + std::countr_zero(lanes)).form, lanes, exchange);
  for_each_thread(warp, lanes, [&](std::uint32_t thread) {
    const std::vector<Register>& results = step_of(thread).results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      registers_of(thread)[results[i]] = exchange.results[i][thread % warp_size];
    }
    threads_[thread] = {.step = threads_[thread].step + 1};
  });
}

void Interpreter::arrive_at_barrier(std::uint32_t warp) {
  const Lanes lanes = lanes_in(warp, State::at_barrier);
  if (lanes == 0 || lanes != live_lanes(warp)) return;
  const std::uint32_t first = warp * warp_size + std::countr_zero(lanes);
  Barrier& barrier = barriers_[step_of(first).barrier_named(source_of(first, 0))];
  barrier.expected_threads = static_cast<std::uint32_t>(source_of(first, 1));
  ++barrier.warps;
  for_each_thread(warp, lanes, [&](std::uint32_t thread) {
    ++barrier.voters;
    barrier.votes += static_cast<std::uint32_t>(source_of(thread, 2));
    if (step_of(thread).form.has(ptx::Modifier::arrive)) {
      threads_[thread] = {.step = threads_[thread].step + 1};
    } else {
      threads_[thread].state = State::arrived;
      barrier.waiting |= std::uint32_t{1} << warp;
    }
  });
  if (barrier.expected_threads != 0 && barrier.warps * warp_size >= barrier.expected_threads) {
    release(barrier);
  }
}

void Interpreter::release_barriers() {
  std::uint32_t live_warps = 0;
  for (std::uint32_t warp = 0; warp < warp_count_; ++warp)
    live_warps += live_lanes(warp) != 0 ? 1 : 0;
  for (Barrier& barrier : barriers_) {
    if (barrier.expected_threads == 0 && barrier.warps >= live_warps) release(barrier);
  }
}

void Interpreter::release(Barrier& barrier) {
  for (std::uint32_t warps = barrier.waiting; warps != 0; warps &= warps - 1) {
    const std::uint32_t warp = std::countr_zero(warps);
    for_each_thread(warp, lanes_in(warp, State::arrived), [&](std::uint32_t thread) {
      const Step& step = step_of(thread);
      if (!step.results.empty()) {
        registers_of(thread)[step.results[0]] =
            barrier_result(step.form, barrier.votes, barrier.voters);
      }
      threads_[thread] = {.step = threads_[thread].step + 1};
    });
  }
  barrier = {};
}

}  // namespace heddle::host
