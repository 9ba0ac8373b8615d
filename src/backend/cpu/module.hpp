#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace heddle::cpu {

constexpr std::uint32_t most_threads = 1024;

[[nodiscard]] std::shared_ptr<backend::Module> load_module(const Program& program,
                                                           const LoadOptions& options);

}  // namespace heddle::cpu
