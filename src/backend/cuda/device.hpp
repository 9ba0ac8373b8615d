#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"

namespace heddle::cuda {

/// Every NVIDIA GPU, of which there is at least one; else throws `UnavailableError`. A GPU that is
/// open already is given again. Its context is not touched until it is needed.
[[nodiscard]] std::vector<std::shared_ptr<backend::Device>> open_devices();

}  // namespace heddle::cuda
