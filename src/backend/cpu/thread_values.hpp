#pragma once

// What is computed from the thread's index alone is known for every thread while compiling. That
// makes `t ^ 4`, `t / 2` and the swizzles of a shared tile into shuffles.

#include <optional>
#include <unordered_map>
#include <vector>

#include "backend/cpu/classify_lanes.hpp"

namespace heddle::cpu {

/// Lanes whose addresses are close together, and lie the same way in every gang.
struct Pattern {
  std::vector<std::uint32_t> bases;  ///< by gang: the lowest address
  std::vector<int> places;           ///< by lane: elements from the base; -1 if it is never on
  int length = 0;                    ///< in elements
};

/// What a gang can use of it, by step.
struct KnownLanes {
  std::unordered_map<const host::Step*, Pattern> patterns;  ///< of accesses with a varying address
  /// Of comparisons with a varying result, by gang: the lanes in which they are true.
  std::unordered_map<const host::Step*, std::vector<std::uint32_t>> true_lanes;
};

class ThreadValues {
 public:
  ThreadValues(const host::Code& code, Dim3 block);

  [[nodiscard]] KnownLanes in_gangs(const Graph& graph, const LaneFacts& facts, const Gang& gang);

 private:
  using Values = std::vector<host::Bits>;  // by thread

  const Values* values_of(host::Register reg, int depth = 0);
  std::optional<Values> evaluate(const host::Step& step, int depth);

  const host::Code& code_;
  Dim3 block_;
  std::vector<const host::Step*> only_writer_;  // by register
  std::unordered_map<host::Register, std::optional<Values>> known_;
  std::size_t evaluated_ = 0;
};

}  // namespace heddle::cpu
