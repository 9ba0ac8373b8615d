#include "backend/host/interpreter.hpp"

#include <algorithm>
#include <cstring>

#include "backend/host/cluster.hpp"
#include "backend/host/interpreted_cluster.hpp"
#include "backend/host/library_calls.hpp"
#include "backend/host/run_in_block.hpp"
#include "base/rounding.hpp"

namespace heddle::host {
namespace {

Bits value_of(Source source, std::span<const Bits> registers) {
  return source.is_register ? registers[source.reg()] : source.value;
}

/// One access for up to 16 bytes, so that a thread on another core never sees half of them.
void copy_whole(std::byte* to, const std::byte* from, std::size_t bytes) {
  switch (bytes) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    case 8: std::memcpy(to, from, 8); break;
    case 16: std::memcpy(to, from, 16); break;
    default: std::memcpy(to, from, 32);
  }
}

/// The widest access, with room to move its last element as a whole word.
using Staging = std::array<std::byte, 32 + sizeof(Bits)>;

void load(const Step& step, const std::byte* from, std::span<Bits> registers) {
  const int bits = bits_of(step.element_type());
  Staging staging{};
  copy_whole(staging.data(), from, step.results.size() * bits / 8);
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    Bits word = 0;
    std::memcpy(&word, &staging[i * bits / 8], sizeof word);
    registers[step.results[i]] = word & low_bits(bits);
  }
}

void store(const Step& step, std::byte* to, std::span<const Bits> registers) {
  const std::size_t size = size_of(step.element_type());
  const std::size_t count = step.sources.size() - 1;
  Staging staging{};
  for (std::size_t i = 0; i < count; ++i) {
    const Bits word = value_of(step.sources[i + 1], registers);
    std::memcpy(&staging[i * size], &word, sizeof word);
  }
  copy_whole(to, staging.data(), count * size);
}

class InterpretedKernel final : public Executable {
 public:
  InterpretedKernel(std::shared_ptr<const Code> code, std::shared_ptr<const ModuleMemory> module,
                    Dim3 shape, std::string reason)
      : Executable(std::move(code), std::move(module), shape), reason_(std::move(reason)) {}

  [[nodiscard]] ExecutionPlan plan() const override {
    return {.path = ExecutionPlan::Path::interpreter, .reason = reason_};
  }

 private:
  [[nodiscard]] std::unique_ptr<Block> make_block() const override {
    if (code().spans_cluster) return make_interpreted_cluster(code(), shape());
    return std::make_unique<InterpretedBlock>(code(), shape(), code().polls_memory());
  }

  std::string reason_;
};

}  // namespace

Interpreter::Interpreter(const Code& code, Dim3 shape, const BlockContext& context)
    : code_(code),
      shape_(shape),
      context_(context),
      warp_count_(static_cast<std::uint32_t>(divide_up(shape.count(), warp_size))),
      threads_(std::size_t{warp_count_} * warp_size),
      registers_(shape.count() * code.register_bits.size()) {
  if (std::ranges::any_of(code.steps, [](const Step& step) { return step.matrix != nullptr; }))
    operands_ = std::make_unique<WarpOperands>();
}

void Interpreter::clear() {
  std::ranges::fill(threads_, Thread{.state = State::exited});
  barriers_ = {};
}

void Interpreter::reset() {
  clear();
  std::fill_n(threads_.begin(), shape_.count(), Thread{});
}

std::span<Bits> Interpreter::adopt(std::uint32_t thread, std::uint32_t step) {
  threads_[thread] = {.step = step};
  return registers_of(thread);
}

Whereabouts Interpreter::whereabouts() const { return {&step_of(current_), current_}; }

std::span<Bits> Interpreter::registers_of(std::uint32_t thread) {
  const std::size_t count = code_.register_bits.size();
  return std::span(registers_).subspan(thread * count, count);
}

Bits Interpreter::source_of(std::uint32_t thread, std::size_t source) {
  return value_of(step_of(thread).sources[source], registers_of(thread));
}

bool Interpreter::run_async(const Step& step, std::uint32_t thread) {
  std::array<Bits, WarpOperands::most_rows> sources{};
  for (std::size_t i = 0; i < step.sources.size(); ++i) sources[i] = source_of(thread, i);
  const std::optional<Bits> result =
      run_async_step(step, context_, thread, std::span(sources).first(step.sources.size()));
  if (result && !step.results.empty()) registers_of(thread)[step.results[0]] = *result;
  return result.has_value();
}

std::optional<Outcome> Interpreter::run_thread(std::uint32_t index) {
  current_ = index;
  Thread& thread = threads_[index];
  const std::span<Bits> registers = registers_of(index);
  while (true) {
    const Step& step = code_.steps[thread.step];
    std::array<Bits, 5> in{};
    for (std::size_t i = 0; i < std::min(step.sources.size(), in.size()); ++i)
      in[i] = value_of(step.sources[i], registers);
    const auto place = [&] { return context_.locate(step.window, in[0] + step.offset); };
    const bool ordered = step.action != Action::compute && step.is_ordered();
    if (ordered) std::atomic_thread_fence(std::memory_order_seq_cst);

    switch (step.action) {
      case Action::compute:
        registers[step.results[0]] = step.meaning(step.form, in[0], in[1], in[2], in[3]);
        break;
      case Action::query:
        registers[step.results[0]] = answer(step.query, code_, shape_, context_, index);
        break;
      case Action::load: load(step, place(), registers); break;
      case Action::store: store(step, place(), registers); break;
      case Action::atomic: {
        if ((in[0] + step.offset) % size_of(step.form.type()) != 0) return Outcome::misaligned;
        AtomicValues values = {in[1], in[2], in[3], in[4]};
        update_atomically(step.form, place(), values);
        for (std::size_t i = 0; i < step.results.size(); ++i)
          registers[step.results[i]] = values[i];
        break;
      }
      case Action::call:
        registers[step.results[0]] =
            call_library(step.callee, context_, {in[0], in[1], in[2], in[3]});
        break;
      case Action::async:
        if (!run_async(step, index)) return Outcome::trapped;
        break;
      case Action::fence:
      case Action::prefetch: break;
      case Action::branch:
        if ((in[0] != 0) != step.branch_on) break;
        if (step.target <= thread.step && context_.stop->load(std::memory_order_relaxed)) {
          return Outcome::stopped;
        }
        thread.step = step.target;
        continue;
      case Action::barrier: thread.state = State::at_barrier; return std::nullopt;
      case Action::warp: thread.state = State::at_warp_step; return std::nullopt;
      case Action::trap: return Outcome::trapped;
      case Action::exit:
        thread.state = State::exited;
        if (context_.cluster_barrier != nullptr)
          context_.cluster_barrier->exit(context_.first_cluster_thread + index);
        return std::nullopt;
    }
    ++thread.step;
    if (ordered) std::atomic_thread_fence(std::memory_order_seq_cst);
    // The other lanes get their turn, which also keeps a warp in step through volatile memory.
    if (ordered || (step.action != Action::compute && step.polls())) return std::nullopt;
  }
}

Outcome InterpretedBlock::start() {
  reset();
  return resume();
}

Outcome InterpretedBlock::resume() {
  Outcome outcome = interpreter_.run();
  while (outcome == Outcome::yielded && !may_wait_) outcome = interpreter_.run();
  return outcome;
}

std::shared_ptr<Executable> make_interpreted(std::shared_ptr<const Code> code,
                                             std::shared_ptr<const ModuleMemory> module, Dim3 shape,
                                             std::string reason) {
  return std::make_shared<InterpretedKernel>(std::move(code), std::move(module), shape,
                                             std::move(reason));
}

}  // namespace heddle::host
