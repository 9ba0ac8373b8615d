#pragma once

// The common matrix steps, as calls of small functions in the kernel's own module. A kernel has
// dozens of such steps, and LLVM then compiles the arithmetic once.

#include <cstdint>
#include <vector>

#include "backend/cpu/graph.hpp"
#include "backend/cpu/ir_writer.hpp"

namespace heddle::cpu {

struct Emission;

/// Which factors lie widened in `Services::factors`. A fragment usually serves several products.
class WidenedFactors {
 public:
  struct Place {
    int slot;
    bool is_filled;
  };

  /// Forgets all, unless `operation` comes after the last one in the same node.
  void move_to(NodeId node, const Operation& operation);
  /// The slot that holds the `registers` as `function` widens them, or else the one to put them in.
  Place find(const std::string& function, std::span<const ValueId> registers);

 private:
  struct Entry {
    std::string function;
    std::vector<ValueId> registers;
    int slot;
  };

  NodeId node_ = 0;
  const Operation* last_ = nullptr;
  std::vector<Entry> entries_;  // the least recently used first
};

/// Whether a matrix step stays in compiled code. Any other is a call of the interpreter's meaning.
[[nodiscard]] bool has_matrix_code(const host::Step& step);
void emit_matrix_product(Emission& out, const Operation& operation);
void emit_matrix_load(Emission& out, const Operation& operation);

/// Takes an element from each vector in turn, within each group of `group` elements. The vectors'
/// count is a power of two, and at most `group`. In groups of 16 bytes that is cheap everywhere.
[[nodiscard]] std::vector<Ir> interleave(IrWriter& ir, std::vector<Ir> vectors, int group);

}  // namespace heddle::cpu
