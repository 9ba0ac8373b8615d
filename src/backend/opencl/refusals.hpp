#pragma once

// What OpenCL cannot run, whatever the device. Each of these throws `InputError` with the line.

#include <cstdint>

#include "backend/host/linked_module.hpp"
#include "backend/opencl/flow.hpp"
#include "backend/opencl/prelude.hpp"
#include "backend/opencl/simplify.hpp"

namespace heddle::opencl {

/// Refuses recursion and `alloca`, and gives a bound on the stack that the kernel's calls need.
[[nodiscard]] std::uint64_t measure_stack(const host::LinkedModule& module, const Prelude& prelude);

/// `prelude` has the code without its dead steps.
void refuse_steps(const Prelude& prelude, Frame frame);

/// A thread that spins may keep the one that it waits for from ever running.
void refuse_waiting_loops(const Flow& flow, const Prelude& prelude);

}  // namespace heddle::opencl
