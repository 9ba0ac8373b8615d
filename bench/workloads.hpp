#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace heddle::bench {

/// The least and the most that a right answer can be.
struct Bounds {
  float low = 0;
  float high = 0;
};

struct Input {
  std::vector<float> values;
};

/// What the kernel writes: an array of `float`, or of `int`.
struct Output {
  std::vector<Bounds> expected;
  std::vector<float> initial;  ///< where the kernel reads it too
  bool is_integer = false;
};

using Extent = std::array<std::uint32_t, 2>;

/// A launch, with the answer worked out on the host.
struct Problem {
  std::string size;  ///< for the table
  Extent grid = {1, 1};
  Extent block = {1, 1};
  std::vector<std::variant<int, float, Input, Output>> arguments;
  int launches_per_sample = 1;  ///< more where one is too short for the clock
};

/// The kernel `name` of `kernels/name.cu` and `kernels/name.cl`.
struct Workload {
  std::string_view name;
  std::string_view title;
  Problem (*make_problem)();
};

[[nodiscard]] std::span<const Workload> workloads();

}  // namespace heddle::bench
