#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace heddle::cpu {

constexpr std::uint32_t most_threads = 1024;

/// The shared memory that a block may have on a GPU of that architecture: 80 for sm_80.
constexpr std::size_t most_shared_bytes(int target) {
  return std::size_t{target < 90 ? 163U : 227U} * 1024;
}

[[nodiscard]] std::shared_ptr<backend::Module> load_module(const Program& program,
                                                           const LoadOptions& options);

}  // namespace heddle::cpu
