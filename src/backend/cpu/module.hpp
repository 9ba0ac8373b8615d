#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace heddle::cpu {

[[nodiscard]] std::shared_ptr<backend::Module> load_module(const Program& program,
                                                           const LoadOptions& options);

}  // namespace heddle::cpu
