#pragma once

// A thread's stack is the start of its local memory. A call of a routine is nothing but branches,
// moves and local accesses, so the interpreter and the compiler need not know of calls.

#include <deque>
#include <unordered_map>
#include <vector>

#include "backend/host/placement.hpp"

namespace heddle::host {

/// How arguments and results are moved: in pieces of this many bits. A scalar is one piece.
[[nodiscard]] int piece_bits(const ptx::Variable& formal);
[[nodiscard]] std::size_t piece_count(const ptx::Variable& formal);

/// A function that is not inlined.
struct Routine {
  const ptx::Function* function;
  // These registers are written just before control passes, and read just after.
  std::vector<std::vector<Register>> arguments;  ///< by parameter, then by piece
  std::vector<std::vector<Register>> results;
  Register call_number;  ///< which of its calls to return to

  std::uint32_t entry = 0;
  std::uint32_t exit = 0;  ///< a branch that `link` aims
  std::vector<std::uint32_t> returns;
};

class Stack {
 public:
  explicit Stack(StepWriter& out);

  /// The offset in the local window of the first free byte. It is a multiple of 8.
  [[nodiscard]] Register top() const { return top_; }
  /// Takes `bytes`, a 32-bit value below 2^31, and gives their address. Traps if they do not fit.
  Source take(Source bytes, Source alignment);

  /// In the order in which they were first asked for.
  [[nodiscard]] std::deque<Routine>& routines() { return routines_; }
  Routine& routine_for(const ptx::Function& function);
  /// Adds a branch that stands for the call until `link`.
  void call(Routine& callee, const ptx::Instruction& place, bool saves_registers);
  /// Adds the steps that save and restore registers, and that go to and from each routine.
  void link(const Code& code);

 private:
  struct Call {
    std::uint32_t step;
    Routine* callee;
    const ptx::Instruction* place;
    bool saves_registers;
  };

  Register make_shared_register(int bits);
  void add_passage(const Call& call, const std::vector<Register>& saved);

  StepWriter& out_;
  std::vector<Register> shared_registers_;  // in rising order; no call saves them
  Register top_;
  std::deque<Routine> routines_;
  std::unordered_map<const ptx::Function*, Routine*> by_function_;
  std::vector<Call> calls_;
};

}  // namespace heddle::host
