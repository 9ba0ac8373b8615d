#pragma once

#include <span>
#include <vector>

#include "backend/host/block.hpp"
#include "backend/host/matrix_operation.hpp"

namespace heddle::host {

/// Runs a block one thread and one step at a time. It is the definition of what a kernel does:
/// compiled code is tested against it, and hands it whatever gangs cannot express.
class Interpreter {
 public:
  Interpreter(const Code& code, Dim3 shape, const BlockContext& context);

  /// Puts every thread at the first step.
  void reset();
  /// Makes every thread one that has exited, until it is adopted.
  void clear();
  /// Puts a thread at `step`, and gives its registers to be filled in.
  std::span<Bits> adopt(std::uint32_t thread, std::uint32_t step);

  Outcome run();
  [[nodiscard]] Whereabouts whereabouts() const;

 private:
  enum class State : std::uint8_t { ready, at_warp_step, at_barrier, arrived, exited };

  struct Thread {
    std::uint32_t step = 0;
    State state = State::ready;
  };

  struct Barrier {
    std::uint32_t warps = 0;    ///< that have arrived
    std::uint32_t waiting = 0;  ///< the set of those that wait
    std::uint32_t expected_threads = 0;
    std::uint32_t votes = 0;
    std::uint32_t voters = 0;
  };

  // interpreter.cpp
  /// Until the thread waits, exits or lets others have a turn; a value only if the block must end.
  std::optional<Outcome> run_thread(std::uint32_t index);
  /// Whether it has not trapped.
  bool run_async(const Step& step, std::uint32_t thread);
  [[nodiscard]] std::span<Bits> registers_of(std::uint32_t thread);
  [[nodiscard]] Bits source_of(std::uint32_t thread, std::size_t source);

  // interpreter_waits.cpp
  [[nodiscard]] Lanes lanes_in(std::uint32_t warp, State state) const;
  [[nodiscard]] Lanes live_lanes(std::uint32_t warp) const;
  [[nodiscard]] const Step& step_of(std::uint32_t thread) const;
  std::optional<Outcome> run_warp(std::uint32_t warp);
  void complete_warp_steps(std::uint32_t warp, bool last_chance);
  void complete_warp_step(std::uint32_t warp, Lanes lanes);
  void complete_matrix_step(std::uint32_t warp, Lanes lanes);
  void arrive_at_barrier(std::uint32_t warp);
  void release_barriers();
  void release(Barrier& barrier);

  const Code& code_;
  Dim3 shape_;
  const BlockContext& context_;
  std::uint32_t warp_count_;
  std::vector<Thread> threads_;  // whole warps
  std::vector<Bits> registers_;
  std::array<Barrier, barrier_count> barriers_;
  std::unique_ptr<WarpOperands> operands_;  // if it has matrix steps
  std::uint32_t current_ = 0;
};

class InterpretedBlock final : public Block {
 public:
  /// One that `may_wait` for other blocks yields now and then.
  InterpretedBlock(const Code& code, Dim3 shape, bool may_wait)
      : Block(code, shape), interpreter_(code, shape, context()), may_wait_(may_wait) {}

  void reset() { interpreter_.reset(); }
  Outcome start() override;
  Outcome resume() override;
  [[nodiscard]] Whereabouts whereabouts() const override { return interpreter_.whereabouts(); }

 private:
  Interpreter interpreter_;
  bool may_wait_;
};

/// A kernel that runs in the interpreter alone.
[[nodiscard]] std::shared_ptr<Executable> make_interpreted(
    std::shared_ptr<const Code> code, std::shared_ptr<const ModuleMemory> module, Dim3 shape,
    std::string reason);

}  // namespace heddle::host
