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

/// Runs a test on the driver that injects faults, then checks that the library behind it refused
/// only what the test expects, and that nothing is left.
class FakeGpu : public ::testing::Test {
 protected:
  static constexpr const char* ptx = R"(.version 9.0
.target sm_80
.address_size 64
.global .u32 table[3];
.visible .entry scale(.param .u8 flag, .param .u64 data, .param .f32 factor) {
  ret;   // as it was written
}
)";
  using Scale = Kernel<bool, float*, float>;

  FakeGpu() { gpu = {}; }
  void TearDown() override;

  static Scale load_scale(const Device& device) {
    return device.load(Program(ptx, "scale.ptx")).kernel<bool, float*, float>("scale");
  }

  template <class T>
  static T& at(std::uint64_t argument) {
    return *reinterpret_cast<T*>(argument);
  }

  /// Calls the library as other code would.
  template <class... Values>
  int call_driver(const char* symbol, Values... values) {
    const auto word = [](auto value) {
      if constexpr (std::is_pointer_v<decltype(value)>) {
        return reinterpret_cast<std::uint64_t>(value);
      } else {
        return static_cast<std::uint64_t>(value);
      }
    };
    return pass_on(symbol, {word(values)...});
  }

  /// Has `look` shown the arguments of each call.
  void watch(const char* symbol, const std::function<void(const fake::Arguments&)>& look);
  /// Has a function whose first parameter points to an `int` answer with this.
  void answer(const char* symbol, int value);
  /// Has such a function answer with these, by the number of the attribute in its second.
  void answer(const char* symbol, std::map<int, int> values);
  /// It is another context of the one device.
  void add_second_gpu();
  void limit_memory(std::size_t bytes);
  /// Whether a query ever finds work done.
  void keep_up(bool does);

  [[nodiscard]] int buffers() { return alive("cuMemAlloc_v2", "cuMemFree_v2"); }
  [[nodiscard]] int pinned_buffers() { return alive("cuMemHostAlloc", "cuMemFreeHost"); }
  [[nodiscard]] int modules() { return alive("cuModuleLoadDataEx", "cuModuleUnload"); }
  [[nodiscard]] int events() { return alive("cuEventCreate", "cuEventDestroy_v2"); }
  [[nodiscard]] int alive(const char* make, const char* destroy) {
    return gpu.successes[make] - gpu.successes[destroy];
  }

  ScopedVariable driver{"HEDDLE_CUDA_DRIVER", program_folder() / "libfake_cuda.so"};
  ScopedVariable no_choice{"HEDDLE_DEVICE", ""};
  SharedLibrary library = SharedLibrary::load({.override_variable = "HEDDLE_CUDA_DRIVER"});
  fake::State& gpu = *reinterpret_cast<fake::State* (*)()>(library.find("fake_state"))();
  fake::PassOn* pass_on = reinterpret_cast<fake::PassOn*>(library.find("fake_pass_on"));
  std::vector<std::string> expected_refusals;
  bool may_leak = false;

 private:
  std::uint64_t second_context_ = 0;
  std::map<std::uint64_t, std::size_t> sizes_;
};

}  // namespace heddle::test
