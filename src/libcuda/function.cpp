// What can be asked of a function or a kernel, and set for it.

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/module.hpp"

namespace heddle::libcuda {
namespace {

using enum FunctionAttribute;

/// A host device has no registers to count. This many never limit a block.
constexpr int registers = 32;

std::size_t value_of(const Function& function, FunctionAttribute attribute) {
  const KernelAttributes& own = function.loaded.attributes;
  const Dim3 cluster = function.required_cluster();
  const auto if_clustered = [&](std::uint32_t extent) { return cluster == Dim3{} ? 0 : extent; };
  switch (attribute) {
    case max_threads_per_block: return own.max_threads_per_block;
    case shared_size_bytes: return own.static_shared_bytes;
    case const_size_bytes: return own.constant_bytes;
    case local_size_bytes: return own.local_bytes;
    case num_regs: return registers;
    case ptx_version: return function.module.image.target;
    case binary_version: return driver().settings.architecture;
    case max_dynamic_shared_size_bytes: return function.dynamic_shared_limit();
    case preferred_shared_memory_carveout: return function.setting(attribute).value_or(-1);
    case cluster_size_must_be_set: return function.loaded.signature.bounds.needs_cluster ? 1 : 0;
    case required_cluster_width: return if_clustered(cluster.x);
    case required_cluster_height: return if_clustered(cluster.y);
    case required_cluster_depth: return if_clustered(cluster.z);
    case cache_mode_ca:
    case non_portable_cluster_size_allowed:
    case cluster_scheduling_policy_preference: return function.setting(attribute).value_or(0);
  }
  refuse(Result::invalid_value, "there is no such attribute");
}

FunctionHandle as_function(KernelHandle handle, Ordinal device = 0) {
  check_ordinal(device);
  return reinterpret_cast<FunctionHandle>(handle);
}

}  // namespace

Function::Function(Module& owner, const AnyKernel& kernel)
    : Object(owner.context), module(owner), loaded(detail::Access::unwrap(kernel)) {
  // The limit is that of the chosen architecture, whatever the PTX's own target.
  loaded.attributes.max_dynamic_shared_bytes =
      driver().settings.shared_bytes - loaded.attributes.static_shared_bytes;
}

std::optional<int> Function::setting(FunctionAttribute attribute) const {
  if (const auto own = settings.find(attribute); own != settings.end()) return own->second;
  return library_kernel ? library_kernel->setting(attribute) : std::nullopt;
}

std::size_t Function::dynamic_shared_limit() const {
  const std::optional<int> chosen = setting(max_dynamic_shared_size_bytes);
  return chosen ? *chosen : default_shared_bytes - loaded.attributes.static_shared_bytes;
}

Dim3 Function::required_cluster() const {
  const auto extent = [&](FunctionAttribute attribute) {
    return static_cast<std::uint32_t>(std::max(setting(attribute).value_or(1), 1));
  };
  return loaded.signature.bounds.required_cluster.value_or(Dim3{extent(required_cluster_width),
                                                                extent(required_cluster_height),
                                                                extent(required_cluster_depth)});
}

void get_function_attribute(int* value, FunctionAttribute attribute, FunctionHandle handle) {
  at(value) = static_cast<int>(value_of(*find<Function>(handle), attribute));
}

void set_function_attribute(FunctionHandle handle, FunctionAttribute attribute, int value) {
  const auto function = find<Function>(handle);
  require(attribute >= max_dynamic_shared_size_bytes && attribute != cluster_size_must_be_set &&
              attribute <= cluster_scheduling_policy_preference,
          "the attribute cannot be set");
  if (attribute == preferred_shared_memory_carveout) {
    require(value >= -1 && value <= 100, "the carve-out is a percentage, or -1");
  } else {
    require(value >= 0, "the value is negative");
  }
  if (attribute == max_dynamic_shared_size_bytes) {
    require(static_cast<std::size_t>(value) <= function->loaded.attributes.max_dynamic_shared_bytes,
            "a block cannot have so much shared memory");
  }
  if (attribute >= required_cluster_width && attribute <= required_cluster_depth &&
      function->loaded.signature.bounds.required_cluster) {
    refuse(Result::not_permitted, "the kernel's cluster was fixed when it was compiled");
  }
  function->settings[attribute] = value;
}

void set_function_cache(FunctionHandle handle, CachePreference preference) {
  load_function(handle);
  require(preference <= CachePreference::equal, "there is no such preference");
}

void get_function_module(ModuleHandle* module, FunctionHandle handle) {
  at(module) = handle_of(function_in(handle, current_context())->module);
}

void get_function_name(const char** name, FunctionHandle handle) {
  at(name) = find<Function>(handle)->loaded.signature.name.c_str();
}

void get_function_parameter(FunctionHandle handle, std::size_t index, std::size_t* offset,
                            std::size_t* bytes) {
  const auto function = find<Function>(handle);
  const std::vector<ptx::Parameter>& parameters = function->loaded.signature.parameters;
  require(index < parameters.size(), "the kernel has fewer parameters");
  at(offset) = parameters[index].offset;
  offer(bytes, parameters[index].size);
}

void get_loading_state(LoadingState* state, FunctionHandle handle) {
  load_function(handle);
  at(state) = LoadingState::loaded;
}

void load_function(FunctionHandle handle) { static_cast<void>(find<Function>(handle)); }

void get_kernel_attribute(int* value, FunctionAttribute attribute, KernelHandle handle,
                          Ordinal device) {
  get_function_attribute(value, attribute, as_function(handle, device));
}

void set_kernel_attribute(FunctionAttribute attribute, int value, KernelHandle handle,
                          Ordinal device) {
  set_function_attribute(as_function(handle, device), attribute, value);
}

void set_kernel_cache(KernelHandle handle, CachePreference preference, Ordinal device) {
  set_function_cache(as_function(handle, device), preference);
}

void get_kernel_name(const char** name, KernelHandle handle) {
  get_function_name(name, as_function(handle));
}

void get_kernel_parameter(KernelHandle handle, std::size_t index, std::size_t* offset,
                          std::size_t* bytes) {
  get_function_parameter(as_function(handle), index, offset, bytes);
}

}  // namespace heddle::libcuda
