// Which devices there are, and what their names mean.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "backend/check/device.hpp"
#include "backend/cpu/device.hpp"
#include "backend/cuda/device.hpp"
#include "base/fail.hpp"
#include "runtime/access.hpp"

namespace heddle {
namespace {

using Devices = std::vector<std::shared_ptr<backend::Device>>;

struct Backend {
  std::string_view name;
  bool is_numbered;   ///< takes `:N`
  Devices (*open)();  ///< gives at least one device, or throws; null where Heddle lacks it
};

// The best first.
constexpr std::array<Backend, 4> backends = {{
    {"cuda", true, cuda::open_devices},
    {"opencl", true, nullptr},
    {"cpu", false, [] { return Devices{cpu::open_device()}; }},
    {"check", false, [] { return Devices{check::open_device()}; }},
}};

Devices open(const Backend& backend) {
  if (backend.open != nullptr) return backend.open();
  fail(ErrorCode::device_unavailable,
       fmt::format("the '{}' device is not available in this version of Heddle", backend.name),
       {.remedy = "Use 'cpu', 'check' or 'cuda'."});
}

struct Survey {
  std::vector<Device> devices;
  std::vector<MissingBackend> missing;
};

Survey survey() {
  Survey found;
  for (const Backend& backend : backends) {
    try {
      for (auto& device : open(backend)) {
        found.devices.push_back(detail::Access::wrap(std::move(device)));
      }
    } catch (const UnavailableError& error) {
      found.missing.push_back(
          {std::string(backend.name), error.cause(), error.remedy(), error.log()});
    }
  }
  return found;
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
  if (name == "auto") return survey().devices.at(0);

  const std::size_t colon = name.find(':');
  const bool has_number = colon != std::string_view::npos;
  const auto number = has_number ? read_number(name.substr(colon + 1)) : std::size_t{0};
  const auto* backend = std::ranges::find(backends, name.substr(0, colon), &Backend::name);
  if (backend == backends.end() || !number || (has_number && !backend->is_numbered)) {
    std::string names = "auto";
    for (const Backend& known : backends) {
      if (known.open != nullptr)
        names += fmt::format(", {}{}", known.name, known.is_numbered ? "[:N]" : "");
    }
    fail(ErrorCode::invalid_argument,
         fmt::format("'{}'{} is not the name of a device", name, origin),
         {.remedy = fmt::format("Use one of: {}.", names)});
  }

  const Devices devices = open(*backend);
  if (*number >= devices.size()) {
    fail(ErrorCode::device_unavailable,
         fmt::format("there is no device '{}'{}: the last is '{}'", name, origin,
                     devices.back()->info().id),
         {.remedy = "'heddle devices' lists them."});
  }
  return detail::Access::wrap(devices[*number]);
}

}  // namespace

std::vector<Device> Device::list() { return survey().devices; }

std::vector<MissingBackend> Device::missing() { return survey().missing; }

Device Device::named(std::string_view name) { return choose(name, ""); }

Device Device::best() {
  const char* name = std::getenv("HEDDLE_DEVICE");
  return name == nullptr || *name == '\0' ? named("auto") : choose(name, " (from HEDDLE_DEVICE)");
}

}  // namespace heddle
