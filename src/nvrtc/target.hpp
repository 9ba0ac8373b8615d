#pragma once

#include <string>
#include <string_view>

#include "heddle/device_info.hpp"
#include "heddle/ptx/types.hpp"
#include "nvrtc/library.hpp"

namespace heddle::nvrtc {

/// What a program is compiled for, as it is known before NVRTC is loaded.
struct Destination {
  [[nodiscard]] static Destination named(std::string_view architecture);
  /// `architecture` may be empty.
  [[nodiscard]] static Destination of(const DeviceInfo& device, std::string_view architecture);

  /// Whether NVRTC 12 suits it better than 13.
  [[nodiscard]] bool prefers_older_toolkit() const;

  ptx::Target target;
  bool is_exact = false;  ///< else a lower target will do
  bool wants_cubin = false;
  int driver_version = 0;  ///< 0 where no driver has to read the result
};

/// `sm_86` for a cubin and PTX, or `compute_86` for PTX alone.
[[nodiscard]] std::string choose_architecture(const Destination& destination,
                                              const Library& library);

/// A compiler marks PTX with its own version, whatever the instructions need, and an older driver
/// refuses that unread. Marked with the driver's version, only what is really too new is refused.
void lower_version_for_driver(std::string& ptx, int driver_version);

}  // namespace heddle::nvrtc
