#pragma once

// The numbers of the driver API. Each enumerator, in capitals and after the prefix that stands
// above its type, is the API's own name; a test compares them all with cuda.h.

namespace heddle::libcuda {

/// As `cuDriverGetVersion` gives it.
inline constexpr int api_version = 13000;

enum class Result : unsigned {
#define HEDDLE_RESULT(name, number, text) name = (number),
#include "libcuda/results.def"
#undef HEDDLE_RESULT
};

// CU_DEVICE_ATTRIBUTE_
enum class DeviceAttribute : unsigned {
  max_threads_per_block = 1,
  max_block_dim_x = 2,
  max_block_dim_y = 3,
  max_block_dim_z = 4,
  max_grid_dim_x = 5,
  max_grid_dim_y = 6,
  max_grid_dim_z = 7,
  max_shared_memory_per_block = 8,
  total_constant_memory = 9,
  warp_size = 10,
  max_pitch = 11,
  max_registers_per_block = 12,
  clock_rate = 13,
  texture_alignment = 14,
  gpu_overlap = 15,
  multiprocessor_count = 16,
  can_map_host_memory = 19,
  surface_alignment = 30,
  concurrent_kernels = 31,
  memory_clock_rate = 36,
  global_memory_bus_width = 37,
  l2_cache_size = 38,
  max_threads_per_multiprocessor = 39,
  async_engine_count = 40,
  unified_addressing = 41,
  texture_pitch_alignment = 51,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  global_l1_cache_supported = 79,
  local_l1_cache_supported = 80,
  max_shared_memory_per_multiprocessor = 81,
  max_registers_per_multiprocessor = 82,
  managed_memory = 83,
  single_to_double_precision_perf_ratio = 87,
  concurrent_managed_access = 89,
  can_use_host_pointer_for_registered_mem = 91,
  cooperative_launch = 95,
  max_shared_memory_per_block_optin = 97,
  host_register_supported = 99,
  max_blocks_per_multiprocessor = 106,
  reserved_shared_memory_per_block = 111,
  memory_pools_supported = 115,
  cluster_launch = 120,
  mem_sync_domain_count = 126,
  tensor_map_access_supported = 127,
  host_numa_memory_pools_supported = 142,
  host_memory_pools_supported = 144,
  max = 148,
};

// CU_LIMIT_
enum class Limit : unsigned { stack_size = 0, printf_fifo_size = 1, malloc_heap_size = 2 };

// CU_JIT_
enum class JitOption : unsigned {
  wall_time = 2,
  info_log_buffer = 3,
  info_log_buffer_size_bytes = 4,
  error_log_buffer = 5,
  error_log_buffer_size_bytes = 6,
  global_symbol_names = 17,
  num_options = 35,
};

// CU_MODULE_
enum class LoadingMode : unsigned { lazy_loading = 2 };

// CU_FUNCTION_LOADING_STATE_
enum class LoadingState : unsigned { loaded = 1 };

// CU_FUNC_ATTRIBUTE_
enum class FunctionAttribute : unsigned {
  max_threads_per_block = 0,
  shared_size_bytes = 1,
  const_size_bytes = 2,
  local_size_bytes = 3,
  num_regs = 4,
  ptx_version = 5,
  binary_version = 6,
  cache_mode_ca = 7,
  max_dynamic_shared_size_bytes = 8,
  preferred_shared_memory_carveout = 9,
  cluster_size_must_be_set = 10,
  required_cluster_width = 11,
  required_cluster_height = 12,
  required_cluster_depth = 13,
  non_portable_cluster_size_allowed = 14,
  cluster_scheduling_policy_preference = 15,
};

// CU_FUNC_CACHE_PREFER_
enum class CachePreference : unsigned { none = 0, equal = 3 };

// CU_LAUNCH_ATTRIBUTE_
enum class LaunchAttributeId : unsigned {
  cooperative = 2,
  cluster_dimension = 4,
  programmatic_event = 7,
  launch_completion_event = 12,
  device_updatable_kernel_node = 13,
  nvlink_util_centric_scheduling = 16,
};

// CU_LAUNCH_PARAM_
enum class ExtraKey : unsigned {
  end_as_int = 0,
  buffer_pointer_as_int = 1,
  buffer_size_as_int = 2,
};

// CU_MEMORYTYPE_
enum class MemoryType : unsigned { host = 1, device = 2, unified = 4 };

// CU_POINTER_ATTRIBUTE_
enum class PointerAttribute : unsigned {
  context = 1,
  memory_type = 2,
  device_pointer = 3,
  host_pointer = 4,
  sync_memops = 6,
  buffer_id = 7,
  is_managed = 8,
  device_ordinal = 9,
  is_legacy_cuda_ipc_capable = 10,
  range_start_addr = 11,
  range_size = 12,
  mapped = 13,
  allowed_handle_types = 14,
  is_gpu_direct_rdma_capable = 15,
  access_flags = 16,
  mempool_handle = 17,
  mapping_size = 18,
  mapping_base_addr = 19,
  memory_block_id = 20,
};

// CU_MEM_ADVISE_
enum class Advice : unsigned { set_read_mostly = 1, unset_accessed_by = 6 };

// CU_MEM_LOCATION_TYPE_
enum class LocationType : unsigned { none = 0, device = 1, host = 2, host_numa_current = 4 };

// CU_MEM_ALLOCATION_TYPE_
enum class AllocationType : unsigned { pinned = 1, managed = 2 };

// CU_MEM_ACCESS_FLAGS_PROT_
enum class Protection : unsigned { readwrite = 3 };

// CU_MEMPOOL_ATTR_
enum class PoolAttribute : unsigned {
  reuse_follow_event_dependencies = 1,
  reuse_allow_opportunistic = 2,
  reuse_allow_internal_dependencies = 3,
  release_threshold = 4,
  reserved_mem_current = 5,
  reserved_mem_high = 6,
  used_mem_current = 7,
  used_mem_high = 8,
};

// CU_STREAM_CAPTURE_MODE_
enum class CaptureMode : unsigned { global = 0, relaxed = 2 };

// CU_STREAM_CAPTURE_STATUS_
enum class CaptureStatus : unsigned { none = 0, active = 1, invalidated = 2 };

// CU_GRAPH_NODE_TYPE_
enum class NodeType : unsigned {
  kernel = 0,
  memcpy = 1,
  memset = 2,
  host = 3,
  graph = 4,
  mem_alloc = 10,
  mem_free = 11,
};

// CUDA_GRAPH_INSTANTIATE_
enum class Instantiation : unsigned { success = 0, error = 1 };

// CU_TENSOR_MAP_DATA_TYPE_
enum class TensorType : unsigned {
  float32_ftz = 10,
  tfloat32 = 11,
  tfloat32_ftz = 12,
};

// CU_TENSOR_MAP_INTERLEAVE_
enum class TensorInterleave : unsigned { none = 0 };

// CU_TENSOR_MAP_SWIZZLE_
enum class TensorSwizzle : unsigned { none = 0 };

// CU_TENSOR_MAP_FLOAT_OOB_FILL_
enum class TensorFill : unsigned { none = 0, nan_request_zero_fma = 1 };

// CU_GET_PROC_ADDRESS_
enum class Lookup : unsigned { success = 0, symbol_not_found = 1, version_not_sufficient = 2 };

// CU_
enum class Flag : unsigned {
  ctx_flags_mask = 255,
  stream_non_blocking = 1,
  event_blocking_sync = 1,
  event_disable_timing = 2,
  event_interprocess = 4,
  event_record_external = 1,
  event_wait_external = 1,
  memhostalloc_portable = 1,
  memhostalloc_devicemap = 2,
  memhostalloc_writecombined = 4,
  memhostregister_iomemory = 4,
  memhostregister_read_only = 8,
  mem_attach_global = 1,
  mem_attach_host = 2,
  mem_attach_single = 4,
  stream_set_capture_dependencies = 1,
  graph_user_object_move = 1,
  user_object_no_destructor_sync = 1,
  occupancy_disable_caching_override = 1,
  get_proc_address_legacy_stream = 1,
  get_proc_address_per_thread_default_stream = 2,
};

// CUDA_GRAPH_INSTANTIATE_FLAG_
enum class GraphFlag : unsigned { device_launch = 4, use_node_priority = 8 };

[[nodiscard]] constexpr bool has(unsigned long long flags, auto flag) {
  return (flags & static_cast<unsigned>(flag)) != 0;
}

/// Whether `flags` has no bit above `last`.
[[nodiscard]] constexpr bool ends_at(unsigned long long flags, auto last) {
  return flags < 2ULL * static_cast<unsigned>(last);
}

}  // namespace heddle::libcuda
