#include "backend/host/module_memory.hpp"

#include "base/rounding.hpp"

namespace heddle::host {
namespace {

constexpr std::uint32_t most_threads = 1024;

/// The shared memory that a block may have on a GPU of that architecture: 80 for sm_80.
constexpr std::size_t most_shared_bytes(int target) {
  return std::size_t{target < 90 ? 163U : 227U} * 1024;
}

}  // namespace

DeviceLimits device_limits() {
  return {.threads_per_block = most_threads,
          .block = {most_threads, most_threads, 64},
          .grid = {INT32_MAX, 65535, 65535},
          .shared_bytes = most_shared_bytes(80)};
}

KernelAttributes attributes_of(const Code& code, const LinkedModule& module) {
  return {.static_shared_bytes = code.static_shared_bytes,
          .max_dynamic_shared_bytes =
              most_shared_bytes(module.module().target.number) - code.static_shared_bytes,
          .local_bytes = code.frame_bytes,
          .constant_bytes = module.layout().dense_constant_bytes,
          .max_threads_per_block = most_threads};
}

std::shared_ptr<const ModuleMemory> allocate_variables(const LinkedModule& module) {
  const ModuleLayout& layout = module.layout();
  auto memory = std::make_shared<ModuleMemory>();
  const std::uint64_t constant_room =
      round_up(layout.constant_bytes, window_start) + window_padding;
  memory->allocation.emplace(window_padding + constant_room + layout.global_bytes, window_start);
  memory->constants = memory->allocation->address() + window_padding;
  memory->constant_bytes = layout.constant_bytes;
  memory->globals = memory->constants + constant_room;
  module.initialise_variables(memory->globals, memory->constants);
  return memory;
}

std::uint64_t address_of(const ptx::Variable& variable, const LinkedModule& module,
                         const ModuleMemory& memory) {
  return (variable.space == ptx::Space::global ? memory.globals : memory.constants) +
         module.layout().offsets.at(&variable);
}

const ptx::Variable* find_variable(const LinkedModule& module, std::string_view name) {
  const ptx::Variable* declared = module.variable(name);
  return module.layout().offsets.contains(declared) ? declared : nullptr;
}

}  // namespace heddle::host
