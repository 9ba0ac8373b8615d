#pragma once

// Runs the kernels of kernels/ on every device.

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "support/devices.hpp"

namespace heddle::test {

/// How a source is compiled.
struct Build {
  std::string architecture;  ///< empty for the device's own
  std::string option;
  bool is_slow_to_compile = false;  ///< so only the full suite gives it to the JIT
};

inline const Build debug_build = {.option = "-G"};
inline const Build large_debug_build = {.option = "-G", .is_slow_to_compile = true};
inline const Build newer_build = {.architecture = "compute_100"};

/// The same for each count.
template <class T = std::uint32_t>
std::vector<T> random_numbers(std::size_t count, std::uint64_t limit = ~std::uint64_t{0}) {
  std::mt19937_64 random(count);
  std::vector<T> numbers(count);
  for (T& number : numbers) number = static_cast<T>(random() % limit);
  return numbers;
}

class CudaKernels : public OnEveryDevice {
 protected:
  /// `file` is in kernels/.
  explicit CudaKernels(std::string file) : file_(std::move(file)) {}

  void SetUp() override;

  /// Whether the device can run that build; if so, later calls use it.
  [[nodiscard]] bool use(const Build& build);
  /// Calls `check` with the usual build, and then with those that the device can run.
  void with_builds(const std::vector<Build>& others, const std::function<void()>& check);

  [[nodiscard]] const Module& module();

  /// Launches and waits. On `cpu`, all of it must have run as vector code.
  void run(const std::string& name, const LaunchShape& shape,
           const std::vector<Argument>& arguments);
  /// Likewise, on any path.
  void run_generally(const std::string& name, const LaunchShape& shape,
                     const std::vector<Argument>& arguments);

  template <class T = std::uint32_t>
  Buffer<T> zeros(std::size_t count) {
    return stream().upload(std::vector<T>(count));
  }

 private:
  std::string file_;
  Build build_;
  std::optional<Module> module_;
};

}  // namespace heddle::test
