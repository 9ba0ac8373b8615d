#pragma once

#include "backend/host/step_writer.hpp"

namespace heddle::host {

/// A variable's place: an offset into a window, or into the module's globals.
struct Placement {
  std::optional<Window> window;
  std::uint64_t offset = 0;
  bool is_dynamic_shared = false;
};

/// What the names of one inlined copy of a function stand for.
class Bindings {
 public:
  virtual ~Bindings() = default;
  virtual Register register_for(ptx::Register reg) = 0;
  virtual Placement placement_of(const std::string& variable) = 0;
  /// The predicate that stands for the carry flag.
  virtual Register carry() = 0;
};

/// Writes the steps of an instruction that is not a branch, a call or a return. It leaves the
/// guard to the caller.
void lower_instruction(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out);

}  // namespace heddle::host
