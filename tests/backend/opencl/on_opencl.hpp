#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "heddle/stream.hpp"
#include "support/suite.hpp"

namespace heddle::test {

/// For what only translated kernels need to be asked.
class Translated : public testing::Test {
 protected:
  using Words = std::vector<std::uint32_t>;

  void SetUp() override {
    for (const Device& device : Device::list()) {
      if (!device_ && device.info().id.starts_with("opencl")) device_ = device;
    }
    HEDDLE_SKIP_UNLESS(device_.has_value(), "there is no OpenCL device");
  }

  [[nodiscard]] const Device& device() const { return device_.value(); }

  /// Runs a kernel of `kernel_with` on `words`, and gives what it leaves there.
  static Words run_on(const Device& device, const Program& program, const LaunchShape& shape,
                      const Words& words, std::uint64_t n = 0) {
    const Stream stream(device);
    const Buffer data = stream.upload(words);
    const Module module = device.load(program, {.interpret = true});
    stream.launch(module.kernel<std::uint32_t*, std::uint64_t>("k"), shape, data, n);
    return stream.download(data);
  }

  /// Calls `visit` with each seed that this run tries.
  static void for_each_seed(std::uint32_t quick, std::uint32_t full, const auto& visit) {
    const auto setting = [](const char* name, std::uint32_t otherwise) {
      const char* value = std::getenv(name);
      return value == nullptr ? otherwise : static_cast<std::uint32_t>(std::stoul(value));
    };
    const std::uint32_t first = setting("HEDDLE_TEST_FIRST_SEED", 0);
    const std::uint32_t count = setting("HEDDLE_TEST_SEEDS", is_full_suite() ? full : quick);
    for (std::uint32_t seed = first; seed < first + count; ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      visit(seed);
    }
  }

 private:
  std::optional<Device> device_;
};

}  // namespace heddle::test
