#pragma once

#include "heddle/tiles.hpp"
#include "support/devices.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::test {

/// Runs kernels that need a certain GPU.
template <int Major, bool OrLater = true>
class OnTarget : public OnEveryDevice {
 protected:
  void SetUp() override {
    OnEveryDevice::SetUp();
    if (IsSkipped()) return;
    HEDDLE_SKIP_UNLESS(Major < 9 || !on_opencl(), "Not on OpenCL: it has nothing of sm_90");
    if (!on_gpu()) return;
    const int major = device().info().compute_capability.major;
    if (major < Major || (major > Major && !OrLater))
      GTEST_SKIP() << "No GPU: of sm_" << Major << 0;
  }

  /// Compiling takes the time, so the quick suite compiles only the first of a test's kernels.
  static bool stops_early() { return GetParam().label == "cpu" && !is_full_suite(); }

  /// Whether the device lacks tensor cores. It must then refuse `action`.
  static bool refuses(const std::function<void()>& action, std::string_view need) {
    if (features().tensor_cores) return false;
    EXPECT_TRUE(fails_with(action, ErrorCode::unsupported, {need}));
    return true;
  }

  /// Traces and loads, and has ptxas judge the text.
  static auto build(const auto& function, const TraceOptions& options = {}) {
    const auto program = trace("kernel", function, {}, options);
    if (on_check() && find_ptxas()) {
      const Assembly assembly = assemble_with_ptxas(program.ptx(), Major == 8 ? "sm_80" : "sm_90a");
      EXPECT_TRUE(assembly.ok) << assembly.log;
    }
    return load(program);
  }
};

/// Small integers in no pattern, which every type holds, multiplies and sums exactly.
inline int small_number(int seed, int row, int column) {
  return static_cast<int>(
             (seed + 131U * row + 7919U * column * column + row * column) * 2654435761U >> 28) -
         8;
}

template <class T>
std::vector<T> small_matrix(int seed, int rows, int columns, bool transposed = false) {
  std::vector<T> matrix(static_cast<std::size_t>(rows) * columns);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      matrix[transposed ? j * rows + i : i * columns + j] =
          T(static_cast<float>(small_number(seed, i, j)));
    }
  }
  return matrix;
}

/// Of the small matrices with the seeds 1 and 2.
template <class Sum>
std::vector<Sum> small_product(int m, int n, int k) {
  std::vector<Sum> product(static_cast<std::size_t>(m) * n);
  for (int i = 0; i < m * n; ++i) {
    for (int p = 0; p < k; ++p) {
      product[i] += static_cast<Sum>(small_number(1, i / n, p) * small_number(2, p, i % n));
    }
  }
  return product;
}

}  // namespace heddle::test
