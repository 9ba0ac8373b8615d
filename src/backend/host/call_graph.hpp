#pragma once

#include <unordered_map>
#include <vector>

#include "backend/host/linked_module.hpp"

namespace heddle::host {

/// Decides which of the functions that a kernel can reach are inlined. The others are *routines*:
/// they have one copy each, and frames on a stack.
class CallGraph {
 public:
  CallGraph(const LinkedModule& module, const ptx::Function& kernel);

  [[nodiscard]] bool is_routine(const ptx::Function& function) const;
  /// Whether `caller` may be entered again before its call of `callee` returns.
  [[nodiscard]] bool may_come_back(const ptx::Function& caller, const ptx::Function& callee) const;
  [[nodiscard]] bool needs_stack() const { return needs_stack_; }

 private:
  struct Node {
    const ptx::Function* function;
    std::vector<std::size_t> callees;  // once for each call
    std::vector<std::size_t> callers;  // likewise
    std::size_t cycle = 0;             // from 1, and the same for functions that reach each other
    bool is_routine = false;
  };

  std::size_t index_of(const ptx::Function& function);
  [[nodiscard]] std::vector<std::size_t> callees_first() const;
  void find_cycles(const std::vector<std::size_t>& order);
  void choose_routines(const std::vector<std::size_t>& order);

  std::vector<Node> nodes_;
  std::unordered_map<const ptx::Function*, std::size_t> indices_;
  bool needs_stack_ = false;
};

/// Whether the function has `alloca`, `stacksave` or `stackrestore`.
[[nodiscard]] bool moves_the_stack(const ptx::Function& function);

}  // namespace heddle::host
