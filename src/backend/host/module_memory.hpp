#pragma once

// What a module and its kernels show to the runtime, alike on every host device.

#include <memory>

#include "backend/host/block.hpp"
#include "backend/host/linked_module.hpp"

namespace heddle::host {

/// Those of an sm_80 GPU.
[[nodiscard]] DeviceLimits device_limits();
[[nodiscard]] KernelAttributes attributes_of(const Code& code, const LinkedModule& module);

[[nodiscard]] std::shared_ptr<const ModuleMemory> allocate_variables(const LinkedModule& module);
/// Of a variable that the module's layout has.
[[nodiscard]] std::uint64_t address_of(const ptx::Variable& variable, const LinkedModule& module,
                                       const ModuleMemory& memory);
/// Null unless the module defines it, in global or constant memory.
[[nodiscard]] const ptx::Variable* find_variable(const LinkedModule& module, std::string_view name);

}  // namespace heddle::host
