#pragma once

#include <string>
#include <string_view>

#include "backend/cpu/gang_block.hpp"

namespace heddle::cpu {

/// A compiled kernel as bytes that hold no address, so that a later process of the same build can
/// use them. `kernel` is not linked yet.
[[nodiscard]] std::string pack(const CompiledKernel& kernel,
                               const std::vector<std::string>& objects);

/// Links what `pack` gave into this process.
[[nodiscard]] CompiledKernel link(std::string_view packed);

}  // namespace heddle::cpu
