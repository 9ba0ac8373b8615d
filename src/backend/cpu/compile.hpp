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
                                                     int width_hint,
                                                     host::Reach reach = host::Reach::arena,
                                                     std::uint32_t chunk_size = usual_chunk_size);

/// A lowered kernel, and all else that its executables are made from.
struct KernelSource {
  std::shared_ptr<const host::Code> code;
  std::shared_ptr<const host::ModuleMemory> module;
  std::string text_digest;  ///< of the module's PTX
  LoadOptions options;
};

/// Compiles a kernel for one block shape, or finds that in the cache, or else readies the
/// interpreter and says why.
[[nodiscard]] std::shared_ptr<host::Executable> prepare_kernel(const KernelSource& source,
                                                               Dim3 block, host::Reach reach);

}  // namespace heddle::cpu
