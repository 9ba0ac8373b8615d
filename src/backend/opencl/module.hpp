#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/opencl/programs.hpp"

namespace heddle::opencl {

[[nodiscard]] std::shared_ptr<backend::Module> load_module(Context& context, Programs& programs,
                                                           const Program& program);

}  // namespace heddle::opencl
