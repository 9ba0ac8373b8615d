#pragma once

// Heddle's own declarations of the driver's types and constants; its functions are in api.def.
// A test compares them all with cuda.h.

#include <array>
#include <cstddef>
#include <cstdint>

// The driver's handles point at these. With the driver's own tags, the types can be compared.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraphExec_st;
struct CUgraph_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace heddle::cuda {

using ContextHandle = CUctx_st*;
using EventHandle = CUevent_st*;
using FunctionHandle = CUfunc_st*;
using GraphExecHandle = CUgraphExec_st*;
using GraphHandle = CUgraph_st*;
using ModuleHandle = CUmod_st*;
using StreamHandle = CUstream_st*;
using DeviceHandle = int;
using Address = unsigned long long;

/// Those that the code tells apart; `results.cpp` knows the others.
enum class Result : unsigned {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  no_device = 100,
  no_binary_for_gpu = 209,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  not_found = 500,
  not_ready = 600,
  capture_invalidated = 901,
};

enum class DeviceAttribute : unsigned {
  max_threads_per_block = 1,
  max_block_x = 2,
  max_block_y = 3,
  max_block_z = 4,
  max_grid_x = 5,
  max_grid_y = 6,
  max_grid_z = 7,
  multiprocessors = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  max_shared_bytes_by_opting_in = 97,
};

enum class FunctionAttribute : unsigned {
  max_threads_per_block = 0,
  static_shared_bytes = 1,
  constant_bytes = 2,
  local_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8,
};

enum class JitOption : unsigned { error_log = 5, error_log_bytes = 6 };

enum class PointerAttribute : unsigned { device_pointer = 3 };

enum class CaptureMode : unsigned { relaxed = 2 };

enum class LaunchAttributeId : unsigned { cooperative = 2, cluster = 4 };

struct LaunchAttribute {
  LaunchAttributeId id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfiguration {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  StreamHandle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct alignas(128) TensorMapBytes {
  std::array<std::byte, 128> bytes;
};

enum class TensorType : unsigned {
  u8 = 0,
  u16 = 1,
  u32 = 2,
  i32 = 3,
  u64 = 4,
  i64 = 5,
  f16 = 6,
  f32 = 7,
  f64 = 8,
  bf16 = 9,
  tf32 = 11
};
enum class TensorInterleave : unsigned { none };
enum class TensorSwizzle : unsigned { none, bytes32, bytes64, bytes128 };
/// How much a miss brings into the L2 cache.
enum class TensorPromotion : unsigned { bytes128 = 2 };
enum class TensorFill : unsigned { zero, nan };

/// The stream that is another one in each thread.
inline constexpr std::size_t stream_per_thread = 2;

// For allocating host memory and for registering it.
inline constexpr unsigned host_portable = 1;
inline constexpr unsigned host_mapped = 2;

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_with_timing = 0;
inline constexpr unsigned event_without_timing = 2;

}  // namespace heddle::cuda
