#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/shared_library.hpp"
#include "fake_driver/state.hpp"
#include "heddle/stream.hpp"
#include "support/process.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {

/// Runs a test on the fake driver, then checks that no rule was broken and nothing is left.
class FakeGpu : public ::testing::Test {
 protected:
  // `frobnicate` shows that an instruction which Heddle does not know reaches the driver.
  static constexpr const char* ptx = R"(.version 9.0
.target sm_80
.address_size 64
.visible .entry scale(.param .u8 flag, .param .u64 data, .param .f32 factor) {
  frobnicate.sync.b32 %r1;   // as it was written
  ret;
}
)";
  using Scale = Kernel<bool, float*, float>;

  FakeGpu() { gpu = {.memory_bytes = 1 << 20, .parameter_sizes = {1, 8, 4}}; }

  void TearDown() override {
    EXPECT_EQ(gpu.breaches, std::vector<std::string>{});
    EXPECT_TRUE(context_stack.empty());
    if (gpu.every_result != 0 || gpu.is_hung) return;
    for (const auto& [device, count] : gpu.retains) EXPECT_EQ(count, 0);
    EXPECT_TRUE(gpu.objects.empty() || gpu.sticky_result != 0);
  }

  static Scale load_scale(const Device& device) {
    return device.load(Program(ptx, "scale.ptx")).kernel<bool, float*, float>("scale");
  }

  /// Calls the driver as other code would. Handles are integers.
  template <class... Arguments>
  int call_driver(const char* symbol, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(library.find(symbol))(arguments...);
  }

  template <class T>
  T& exported(const char* symbol) {
    return *reinterpret_cast<T* (*)()>(library.find(symbol))();
  }

  ScopedVariable driver{"HEDDLE_CUDA_DRIVER", program_folder() / "libfake_cuda.so"};
  ScopedVariable no_choice{"HEDDLE_DEVICE", ""};
  SharedLibrary library = SharedLibrary::load({.override_variable = "HEDDLE_CUDA_DRIVER"});
  fake::State& gpu = exported<fake::State>("fake_state");
  std::vector<std::uint64_t>& context_stack =
      exported<std::vector<std::uint64_t>>("fake_context_stack");
};

}  // namespace heddle::test
