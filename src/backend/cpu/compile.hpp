#pragma once

#include <memory>
#include <string>
#include <variant>

#include "backend/cpu/gang_values.hpp"
#include "backend/host/block.hpp"
#include "heddle/device_info.hpp"

namespace heddle::cpu {

/// Why a kernel cannot run in gangs.
struct Obstacle {
  std::string reason;
};

/// Every step before LLVM. `code` must outlive the plan.
[[nodiscard]] std::variant<Plan, Obstacle> make_plan(const host::Code& code, Dim3 block,
                                                     int width_hint);

/// Compiles a kernel for one block shape, or else readies the interpreter and says why.
[[nodiscard]] std::shared_ptr<host::Executable> prepare_kernel(
    const std::shared_ptr<const host::Code>& code,
    const std::shared_ptr<const host::ModuleMemory>& module, Dim3 block,
    const LoadOptions& options);

}  // namespace heddle::cpu
