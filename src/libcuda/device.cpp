// The one device, as a GPU of the chosen architecture would describe itself.

#include <algorithm>
#include <climits>
#include <cstdio>
#include <string>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"

namespace heddle::libcuda {
namespace {

constexpr const char* bus_id = "0000:00:00.0";

void give_text(char* to, int room, const std::string& text) {
  require(to != nullptr && room > 0, "there is no room for the text");
  std::snprintf(to, static_cast<std::size_t>(room), "%s", text.c_str());
}

std::int64_t value_of(DeviceAttribute attribute) {
  const runtime::DriverSettings& settings = driver().settings;
  const DeviceLimits& limits = driver().device.info().limits;
  const auto shared_bytes = static_cast<std::int64_t>(settings.shared_bytes);
  using enum DeviceAttribute;
  switch (attribute) {
    case max_threads_per_block: return limits.threads_per_block;
    case max_block_dim_x: return limits.block.x;
    case max_block_dim_y: return limits.block.y;
    case max_block_dim_z: return limits.block.z;
    case max_grid_dim_x: return limits.grid.x;
    case max_grid_dim_y: return limits.grid.y;
    case max_grid_dim_z: return limits.grid.z;
    case compute_capability_major: return settings.architecture / 10;
    case compute_capability_minor: return settings.architecture % 10;
    case warp_size: return warp_threads;
    case multiprocessor_count: return processors;
    case max_blocks_per_multiprocessor: return blocks_per_processor;
    case max_threads_per_multiprocessor: return threads_per_processor;
    case max_shared_memory_per_block: return default_shared_bytes;
    case max_shared_memory_per_block_optin: return shared_bytes;
    case reserved_shared_memory_per_block: return reserved_shared_bytes;
    case max_shared_memory_per_multiprocessor:
      return shared_bytes + std::int64_t{reserved_shared_bytes};
    case total_constant_memory:
    case max_registers_per_block:
    case max_registers_per_multiprocessor: return 64 << 10;
    case max_pitch: return INT_MAX;
    case texture_alignment:
    case surface_alignment: return 512;
    case texture_pitch_alignment: return 32;
    // These mean nothing here, but programs divide by them.
    case clock_rate:
    case memory_clock_rate: return 1'000'000;
    case global_memory_bus_width: return 128;
    case l2_cache_size: return 1 << 20;
    case single_to_double_precision_perf_ratio:
    case async_engine_count: return 2;
    case cluster_launch:
    case tensor_map_access_supported: return driver().is_hopper_or_later() ? 1 : 0;
    case gpu_overlap:
    case can_map_host_memory:
    case concurrent_kernels:
    case unified_addressing:
    case global_l1_cache_supported:
    case local_l1_cache_supported:
    case managed_memory:
    case concurrent_managed_access:
    case can_use_host_pointer_for_registered_mem:
    case cooperative_launch:
    case host_register_supported:
    case memory_pools_supported:
    case mem_sync_domain_count:
    case host_numa_memory_pools_supported:
    case host_memory_pools_supported: return 1;
    default: return 0;  // of what the device lacks
  }
}

}  // namespace

void get_device(Ordinal* device, int ordinal) {
  check_ordinal(ordinal);
  at(device) = ordinal;
}

void get_device_count(int* count) {
  check_ordinal(0);
  at(count) = 1;
}

void get_device_name(char* name, int room, Ordinal device) {
  check_ordinal(device);
  give_text(name, room,
            std::string(runtime::driver_device_title) + driver().device.info().id + " (no GPU)");
}

void get_device_uuid(Uuid* uuid, Ordinal device) {
  check_ordinal(device);
  at(uuid) = {};
  std::ranges::copy("heddle " + driver().device.info().id, uuid->bytes.begin());
}

void get_total_memory(std::size_t* bytes, Ordinal device) {
  check_ordinal(device);
  at(bytes) = driver().device.memory().total_bytes;
}

void get_device_attribute(int* value, DeviceAttribute attribute, Ordinal device) {
  check_ordinal(device);
  require(attribute != DeviceAttribute{} && attribute < DeviceAttribute::max,
          "there is no such attribute");
  at(value) = static_cast<int>(value_of(attribute));
}

void get_compute_capability(int* major, int* minor, Ordinal device) {
  get_device_attribute(major, DeviceAttribute::compute_capability_major, device);
  get_device_attribute(minor, DeviceAttribute::compute_capability_minor, device);
}

void get_bus_id(char* id, int room, Ordinal device) {
  check_ordinal(device);
  give_text(id, room, bus_id);
}

void get_device_by_bus_id(Ordinal* device, const char* id) {
  require(id != nullptr, "the name is null");
  const std::string_view given = id;
  const bool is_own = given.find(':') != std::string_view::npos &&
                      given.find_first_not_of("0:.") == std::string_view::npos;
  get_device(device, is_own ? 0 : -1);
}

void can_access_peer(int* can, Ordinal device, Ordinal peer) {
  check_ordinal(device);
  check_ordinal(peer);
  at(can) = 0;
}

}  // namespace heddle::libcuda
