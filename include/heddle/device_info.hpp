#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>

#include "heddle/dim3.hpp"

namespace heddle {

struct ComputeCapability {
  int major = 0;
  int minor = 0;
  auto operator<=>(const ComputeCapability&) const = default;
};

struct DeviceLimits {
  std::uint32_t threads_per_block = 0;
  Dim3 block;
  Dim3 grid;
  std::size_t shared_bytes = 0;  ///< static plus dynamic, for one block
};

/// What a device may lack, whatever its compute capability. Only an `opencl` device lacks any.
struct DeviceFeatures {
  bool f64 = true;
  bool atomics_64 = true;
  /// Matrix instructions, bulk copies, tensor maps and memory barriers.
  bool tensor_cores = true;
  /// Blocks may wait for one another, as in cooperative launches and clusters.
  bool waiting_blocks = true;
  /// Kernels may follow a pointer that they have read from memory.
  bool stored_pointers = true;
  /// Kernels may use pinned and registered memory.
  bool host_memory = true;
  /// Without this, a warp operation costs a barrier of its whole block.
  bool native_warps = true;
};

struct DeviceInfo {
  std::string id;    ///< as `--device` spells it: `cuda:0`, `opencl:1`, `cpu`
  std::string name;  ///< the maker's name for it
  ComputeCapability compute_capability;
  DeviceLimits limits;
  DeviceFeatures features;
  int driver_version = 0;  ///< of CUDA, as 1000 * major + 10 * minor; 0 on other devices
  int processors = 0;      ///< multiprocessors, or worker threads
  // These are 0 on a GPU, and on any `opencl` device.
  int vector_bytes = 0;
  std::size_t l1_cache_bytes = 0;
  std::size_t l2_cache_bytes = 0;
};

struct MemoryInfo {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
};

/// How to load a program. Only `cpu` heeds these, and none changes what a correct kernel computes.
struct LoadOptions {
  int gang_width = 0;      ///< a hint: 1, 8, 16 or 32 threads as a vector; 0 lets the device pick
  bool interpret = false;  ///< use the interpreter in place of compiled code
};

struct KernelAttributes {
  std::size_t static_shared_bytes = 0;
  std::size_t max_dynamic_shared_bytes = 0;
  std::size_t local_bytes = 0;              ///< for each thread
  std::size_t constant_bytes = 0;           ///< of its module
  std::uint32_t max_threads_per_block = 0;  ///< on this device, within the launch bounds
  std::uint32_t registers = 0;              ///< for each thread; 0 except on a GPU
};

/// How many blocks of one size a device keeps alive at once.
struct Occupancy {
  std::uint32_t blocks_per_processor = 0;
  std::uint32_t resident_blocks = 0;  ///< in all: the largest cooperative grid
};

/// How a device runs a kernel at one block shape.
struct ExecutionPlan {
  enum class Path : std::uint8_t { native, vector, interpreter };
  Path path = Path::native;
  int gang_width = 0;  ///< on the vector path
  std::string reason;  ///< why the interpreter runs it, or has had to finish some of its blocks
};

}  // namespace heddle
