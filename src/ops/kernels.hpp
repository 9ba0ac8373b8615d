#pragma once

// From a launch of a plan to its kernel.

#include <span>
#include <string>

#include "heddle/device.hpp"
#include "heddle/ops/plan.hpp"

namespace heddle::ops {

/// Traced, loaded and compiled, or from the process's cache.
[[nodiscard]] AnyKernel kernel_for(const Device& device, const Launch& launch);

/// One module with each distinct kernel, and comments that say how it is launched.
[[nodiscard]] std::string module_text(std::span<const Launch> launches,
                                      const ptx::ModuleOptions& options);

}  // namespace heddle::ops
