#include "nvrtc/target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::nvrtc {
namespace {

/// The newest PTX that a driver reads. They go in step, but CUDA 12.6 brought no new one.
ptx::Version newest_ptx_of(int driver_version) {
  const int major = driver_version / 1000;
  const int minor = driver_version % 1000 / 10;
  return {major - 4, major == 12 && minor >= 6 ? minor - 1 : minor};
}

}  // namespace

Destination Destination::named(std::string_view architecture) {
  const std::optional<ptx::Target> target = ptx::Target::named(architecture);
  if (!target) {
    fail(ErrorCode::invalid_argument, fmt::format("'{}' is not an architecture", architecture),
         {.remedy = "Name one such as sm_80, sm_90a or compute_80."});
  }
  return {.target = *target, .is_exact = true, .wants_cubin = architecture.starts_with("sm_")};
}

Destination Destination::of(const DeviceInfo& device, std::string_view architecture) {
  const int own = 10 * device.compute_capability.major + device.compute_capability.minor;
  Destination destination = architecture.empty() ? Destination{.target = {own}, .wants_cubin = true}
                                                 : named(architecture);
  destination.driver_version = device.driver_version;
  if (device.driver_version == 0 || destination.target.number != own) {
    destination.wants_cubin = false;
  }
  return destination;
}

bool Destination::prefers_older_toolkit() const {
  constexpr int oldest_target_of_cuda_13 = 75;
  return target.number < oldest_target_of_cuda_13 || (driver_version > 0 && driver_version < 13000);
}

std::string choose_architecture(const Destination& destination, const Library& library) {
  const std::vector<int>& known = library.architectures;
  const ptx::Target target = destination.target;
  const auto above = std::ranges::upper_bound(known, target.number);
  const bool is_known = std::ranges::binary_search(known, target.number);
  if (above == known.begin() || (destination.is_exact && !is_known)) {
    fail(destination.is_exact ? ErrorCode::unsupported : ErrorCode::library_unavailable,
         fmt::format("{} cannot compile for {}", library.name(), target.to_string()),
         {.remedy = fmt::format("It knows sm_{}. For another, set HEDDLE_NVRTC to {} one.",
                                fmt::join(known, ", sm_"),
                                above == known.begin() ? "an older" : "a newer")});
  }
  if (!is_known) return fmt::format("compute_{}", *(above - 1));
  // A driver loads the cubins of every toolkit of its major version, newer ones too.
  const bool driver_loads_cubin = destination.driver_version == 0 ||
                                  destination.driver_version / 1000 >= library.version / 1000;
  const std::string name = target.to_string();
  return (destination.wants_cubin && driver_loads_cubin ? "sm" : "compute") +
         name.substr(name.find('_'));
}

void lower_version_for_driver(std::string& ptx, int driver_version) {
  if (driver_version == 0) return;
  const ptx::Version written = ptx::outline(ptx).version;
  const ptx::Version newest = newest_ptx_of(driver_version);
  const std::string directive = "\n.version " + written.to_string();
  if (const std::size_t at = ptx.find(directive); written > newest && at != std::string::npos) {
    ptx.replace(at, directive.size(), "\n.version " + newest.to_string());
  }
}

}  // namespace heddle::nvrtc
