#include "runtime/driver_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "heddle/ptx/types.hpp"

namespace heddle::runtime {
namespace {

struct Architecture {
  int number;
  std::size_t shared_kibibytes;
};

constexpr auto architectures = std::to_array<Architecture>(
    {{75, 64}, {80, 163}, {86, 99}, {87, 163}, {89, 99}, {90, 227}, {100, 227}, {120, 99}});

}  // namespace

DriverSettings DriverSettings::named(std::string_view device, std::string_view architecture) {
  if (!device.empty() && device != "auto" && device != "cpu" && device != "check") {
    fail(ErrorCode::invalid_argument,
         fmt::format("the driver library cannot run on the device '{}'", device),
         {.remedy = "Use 'cpu' or 'check'."});
  }
  const auto target = ptx::Target::named(architecture.empty() ? "sm_80" : architecture);
  const auto* found =
      std::ranges::find(architectures, target ? target->number : 0, &Architecture::number);
  if (found == architectures.end()) {
    std::array<int, architectures.size()> numbers{};
    std::ranges::transform(architectures, numbers.begin(), &Architecture::number);
    fail(ErrorCode::invalid_argument,
         fmt::format("the driver library cannot stand in for the architecture '{}'", architecture),
         {.remedy = fmt::format("Use one of: sm_{}.", fmt::join(numbers, ", sm_"))});
  }
  return {device == "check", found->number, found->shared_kibibytes << 10};
}

}  // namespace heddle::runtime
