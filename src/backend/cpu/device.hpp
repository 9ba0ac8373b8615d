#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace heddle::cpu {

/// The process's one `cpu` device. Opening it starts no thread and loads no library.
[[nodiscard]] std::shared_ptr<backend::Device> open_device();

}  // namespace heddle::cpu
