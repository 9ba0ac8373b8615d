#pragma once

// Write a device test once:
//
//   TEST_P(OnEveryDevice, AddsTwoNumbers) { Kernel kernel = load(trace(...)); stream().launch(...);
//   }
//
// and say `HEDDLE_TEST_ON_EVERY_DEVICE(OnEveryDevice);` once in each test program. A fixture that
// is derived from it needs such a line of its own.

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "heddle/stream.hpp"

namespace heddle::test {

struct TestDevice {
  std::string label;  ///< ends the test's name: `cpu`, `cpu_interpreted`, `check`, `cuda_0`
  std::optional<Device> device;
  LoadOptions options;
  std::string why_missing;
};

inline void PrintTo(const TestDevice& device, std::ostream* out) { *out << device.label; }

[[nodiscard]] std::vector<TestDevice> every_device();

class OnEveryDevice : public ::testing::TestWithParam<TestDevice> {
 protected:
  void SetUp() override;

  [[nodiscard]] static const Device& device() { return *GetParam().device; }
  [[nodiscard]] static const LoadOptions& options() { return GetParam().options; }
  [[nodiscard]] static bool on_gpu() { return device().info().id.starts_with("cuda"); }
  [[nodiscard]] static bool on_opencl() { return device().info().id.starts_with("opencl"); }
  [[nodiscard]] static const DeviceFeatures& features() { return device().info().features; }
  [[nodiscard]] static bool on_check() { return device().info().id == "check"; }
  [[nodiscard]] Stream& stream() { return *stream_; }

  /// `Device::load`, with this device's options.
  [[nodiscard]] static auto load(const auto& program) { return device().load(program, options()); }

 private:
  std::optional<Stream> stream_;
};

}  // namespace heddle::test

#define HEDDLE_TEST_ON_EVERY_DEVICE(Fixture)                                               \
  INSTANTIATE_TEST_SUITE_P(, Fixture, ::testing::ValuesIn(::heddle::test::every_device()), \
                           ::testing::PrintToStringParamName())
