#pragma once

// Listing OpenCL's devices runs the code of every implementation that is installed. A program that
// has not asked for OpenCL must not die of one, so a child process goes first.

#include <cstdint>

namespace heddle::opencl {

enum class Trial : std::uint8_t { found_discrete_gpu, found_none, crashed, hung, not_made };

/// How listing the devices ends in a child process. It is tried once for each installation.
[[nodiscard]] Trial try_in_a_child();

/// False where the system has no GPU at all, which is known without loading anything.
[[nodiscard]] bool may_have_gpu();

}  // namespace heddle::opencl
