// Which devices there are, and what their names mean.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "backend/check/device.hpp"
#include "backend/cpu/device.hpp"
#include "backend/cuda/device.hpp"
#include "backend/opencl/device.hpp"
#include "base/fail.hpp"
#include "runtime/access.hpp"

namespace heddle {
namespace {

using Devices = std::vector<std::shared_ptr<backend::Device>>;

struct Backend {
  std::string_view name;
  bool is_numbered;   ///< takes `:N`
  Devices (*open)();  ///< gives at least one device, or throws
};

constexpr std::array<Backend, 4> backends = {{
    {"cuda", true, cuda::open_devices},
    {"opencl", true, opencl::open_devices},
    {"cpu", false, [] { return Devices{cpu::open_device()}; }},
    {"check", false, [] { return Devices{check::open_device()}; }},
}};

/// For a user who has not asked for OpenCL, and must not suffer from a broken installation.
Devices open_opencl_warily() {
  opencl::require_sound_installation();
  return opencl::open_devices();
}

struct Survey {
  Devices devices;  ///< the best first
  std::vector<MissingBackend> missing;

  Devices open(std::string_view name, Devices (*opener)()) {
    try {
      return opener();
    } catch (const UnavailableError& error) {
      missing.push_back({std::string(name), error.cause(), error.remedy(), error.log()});
      return {};
    }
  }
};

Survey survey() {
  Survey found;
  found.devices = found.open("cuda", cuda::open_devices);
  const Devices others = found.open("opencl", open_opencl_warily);
  const auto lesser = std::ranges::find_if_not(
      others, [](const auto& device) { return opencl::is_discrete_gpu(*device); });
  found.devices.insert(found.devices.end(), others.begin(), lesser);
  found.devices.push_back(cpu::open_device());
  found.devices.insert(found.devices.end(), lesser, others.end());
  for (auto& device : found.open("check", backends.back().open))
    found.devices.push_back(std::move(device));
  return found;
}

/// The first of the survey, found without opening what comes after it.
std::shared_ptr<backend::Device> open_best() {
  Survey found;
  if (const Devices gpus = found.open("cuda", cuda::open_devices); !gpus.empty()) return gpus[0];
  if (opencl::may_have_discrete_gpu()) {
    const Devices others = found.open("opencl", open_opencl_warily);
    if (!others.empty() && opencl::is_discrete_gpu(*others[0])) return others[0];
  }
  return cpu::open_device();
}

std::optional<std::size_t> read_number(std::string_view text) {
  std::size_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(end - text.size(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

/// `origin` says where the name came from, where that is not the caller.
Device choose(std::string_view name, std::string_view origin) {
  if (name == "auto") return detail::Access::wrap(open_best());

  const std::size_t colon = name.find(':');
  const bool has_number = colon != std::string_view::npos;
  const auto number = has_number ? read_number(name.substr(colon + 1)) : std::size_t{0};
  const auto* backend = std::ranges::find(backends, name.substr(0, colon), &Backend::name);
  if (backend == backends.end() || !number || (has_number && !backend->is_numbered)) {
    std::string names = "auto";
    for (const Backend& known : backends)
      names += fmt::format(", {}{}", known.name, known.is_numbered ? "[:N]" : "");
    fail(ErrorCode::invalid_argument,
         fmt::format("'{}'{} is not the name of a device", name, origin),
         {.remedy = fmt::format("Use one of: {}.", names)});
  }

  const Devices devices = backend->open();
  if (*number >= devices.size()) {
    fail(ErrorCode::device_unavailable,
         fmt::format("there is no device '{}'{}: the last is '{}'", name, origin,
                     devices.back()->info().id),
         {.remedy = "'heddle devices' lists them."});
  }
  return detail::Access::wrap(devices[*number]);
}

}  // namespace

std::vector<Device> Device::list() {
  Devices found = survey().devices;
  std::vector<Device> devices;
  devices.reserve(found.size());
  for (auto& device : found) devices.push_back(detail::Access::wrap(std::move(device)));
  return devices;
}

std::vector<MissingBackend> Device::missing() { return survey().missing; }

Device Device::named(std::string_view name) { return choose(name, ""); }

Device Device::best() {
  const char* name = std::getenv("HEDDLE_DEVICE");
  return name == nullptr || *name == '\0' ? named("auto") : choose(name, " (from HEDDLE_DEVICE)");
}

}  // namespace heddle
