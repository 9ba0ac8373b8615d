#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backend/opencl/abilities.hpp"
#include "backend/opencl/api.hpp"
#include "heddle/device_info.hpp"

namespace heddle::opencl {

/// The best first.
enum class DeviceKind : std::uint8_t { discrete_gpu, integrated_gpu, accelerator, processor };

/// What an OpenCL device says of itself.
struct Description {
  PlatformHandle platform = nullptr;
  DeviceHandle device = nullptr;
  DeviceKind kind = DeviceKind::processor;
  std::string name;
  std::string platform_name;
  std::string versions;  ///< of its platform, itself and its driver
  Abilities abilities;
  bool flushes_denormals = false;  ///< on request, though it has them
  int compute_units = 0;
  std::size_t threads = 0;  ///< of a work-group
  Dim3 block;
  std::size_t local_bytes = 0;
  std::size_t global_bytes = 0;
  std::size_t buffer_bytes = 0;  ///< the largest

  [[nodiscard]] DeviceInfo info(std::size_t ordinal) const;
};

/// Every device that can be used, the best first. Throws `UnavailableError` where there is none,
/// with what was wrong with each platform and device.
[[nodiscard]] std::vector<Description> describe_devices(const Api& api);

}  // namespace heddle::opencl
