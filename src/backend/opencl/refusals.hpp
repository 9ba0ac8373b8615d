#pragma once

// What OpenCL cannot run, whatever the device. Each of these throws `InputError` with the line.

#include <cstdint>
#include <set>

#include "backend/host/linked_module.hpp"
#include "backend/opencl/flow.hpp"
#include "backend/opencl/prelude.hpp"
#include "backend/opencl/simplify.hpp"

namespace heddle::opencl {

/// What the functions of a kernel show and its steps do not.
struct Survey {
  std::uint64_t stack_bytes = 0;  ///< enough for all its calls
  std::set<int> reserved_lines;   ///< of the PTX, which ask where reserved shared memory is
};

/// Refuses recursion, and instructions that no OpenCL device has.
[[nodiscard]] Survey survey_functions(const host::LinkedModule& module, const Prelude& prelude);

/// Cooperative groups ask for it whether they use it or not, so the dead steps must be gone.
void refuse_reserved_memory(const Survey& survey, const Prelude& prelude);

/// `prelude` has the code without its dead steps.
void refuse_steps(const Prelude& prelude, Frame frame);

/// A thread that spins may keep the one that it waits for from ever running.
void refuse_waiting_loops(const Flow& flow, const Prelude& prelude);

}  // namespace heddle::opencl
