#pragma once

#include "backend/host/operands.hpp"

namespace heddle::host {

/// Writes the steps of an instruction that neither changes the flow of control nor uses the stack.
/// It leaves the guard to the caller.
void lower_instruction(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out);

}  // namespace heddle::host
