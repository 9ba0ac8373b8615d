#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/host/linked_module.hpp"

namespace heddle::host {

/// A module's global or constant memory.
struct VariableSpace {
  std::byte* contents;    ///< all zeros
  std::uint64_t address;  ///< the generic one that kernels know it by
};

void write_initial_values(const LinkedModule& module, VariableSpace globals,
                          VariableSpace constants);

}  // namespace heddle::host
