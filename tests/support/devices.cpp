#include "support/devices.hpp"

#include <stdexcept>

#include "support/suite.hpp"

namespace heddle::test {

std::vector<TestDevice> every_device() {
  const Device cpu = Device::named("cpu");
  std::vector<TestDevice> devices = {{"cpu", cpu}, {"cpu_interpreted", cpu, {.interpret = true}}};
  for (const Device& device : Device::list()) {
    std::string label = device.info().id;
    std::replace(label.begin(), label.end(), ':', '_');
    if (device != cpu) devices.push_back({label, device});
  }
  for (const MissingBackend& missing : Device::missing()) {
    // PoCL runs anywhere, so only the want of CUDA is one of hardware.
    const std::string want = missing.name == "cuda" ? "No GPU: " : "No " + missing.name + ": ";
    devices.push_back({.label = missing.name, .why_missing = want + missing.cause});
  }
  return devices;
}

void OnEveryDevice::SetUp() {
  if (!GetParam().device) {
    const std::string& reason = GetParam().why_missing;
    if (may_skip(reason)) GTEST_SKIP() << reason;
    // Unlike a failure, this also leaves the `SetUp` of a derived fixture.
    throw std::runtime_error("CI may not skip this test: " + reason);
  }
  stream_.emplace(device());
}

}  // namespace heddle::test
