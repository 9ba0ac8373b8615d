#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"

namespace heddle::opencl {

/// Every OpenCL device that can be used, the best first, of which there is at least one; else
/// throws `UnavailableError`. A device that is open already is given again.
[[nodiscard]] std::vector<std::shared_ptr<backend::Device>> open_devices();

/// Comes before `open_devices` where the user has not asked for OpenCL. Throws `UnavailableError`
/// if that would crash or hang.
void require_sound_installation();

/// False where `open_devices` would give no discrete GPU. It loads nothing into this process.
[[nodiscard]] bool may_have_discrete_gpu();

// Of one that `open_devices` gave.
[[nodiscard]] bool is_gpu(const backend::Device& device);
[[nodiscard]] bool is_discrete_gpu(const backend::Device& device);

}  // namespace heddle::opencl
