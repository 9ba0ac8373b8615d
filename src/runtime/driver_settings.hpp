#pragma once

// What the driver library takes from its environment, and `heddle exec` puts there.

#include <cstddef>
#include <string_view>

namespace heddle::runtime {

inline constexpr const char* driver_device_variable = "HEDDLE_DRIVER_DEVICE";
inline constexpr const char* driver_architecture_variable = "HEDDLE_DRIVER_ARCH";
/// Names a file, to which each process adds the first line of each finding.
inline constexpr const char* driver_findings_variable = "HEDDLE_DRIVER_FINDINGS";

/// How the name of the library's device begins, so that nothing takes it for a GPU.
inline constexpr std::string_view driver_device_title = "Heddle ";

struct DriverSettings {
  bool is_checking = false;      ///< the device is `check`, and not `cpu`
  int architecture = 0;          ///< 80 for sm_80
  std::size_t shared_bytes = 0;  ///< the most that a block has there

  /// Empty names give `cpu` and sm_80.
  [[nodiscard]] static DriverSettings named(std::string_view device, std::string_view architecture);
};

}  // namespace heddle::runtime
