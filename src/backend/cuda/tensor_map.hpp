#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/context.hpp"

namespace heddle::cuda {

[[nodiscard]] backend::EncodedTensorMap encode_tensor_map(Context& context,
                                                          const DeviceInfo& device,
                                                          const backend::TensorLayout& layout);

}  // namespace heddle::cuda
