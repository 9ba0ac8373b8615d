#include "support/devices.hpp"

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
    if (missing.name == "cuda") devices.push_back({.label = "cuda", .why_missing = missing.cause});
  }
  return devices;
}

void OnEveryDevice::SetUp() {
  if (!GetParam().device) GTEST_SKIP() << "No GPU: " << GetParam().why_missing;
  stream_.emplace(device());
}

}  // namespace heddle::test
