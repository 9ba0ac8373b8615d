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
  std::vector<std::byte> bytes;
};

enum class Element { f32, i32, u8 };

/// An array that the kernel writes.
struct Output {
  std::vector<Bounds> expected;
  std::vector<std::byte> initial;  ///< where the kernel reads it too
  Element element = Element::f32;
};

using Number = std::variant<int, std::uint64_t, float>;
using Extent = std::array<std::uint32_t, 2>;

/// A launch, with the answer worked out on the host.
struct Problem {
  std::string size;  ///< for the table
  Extent grid = {1, 1};
  Extent block = {1, 1};
  std::vector<std::variant<Number, Input, Output>> arguments;
  int launches_per_sample = 1;  ///< more where one is too short for the clock
  double operations = 0;        ///< floating-point, where the figure of interest is their rate
};

/// The kernel `name` of `kernels/name.cu` and, if OpenCL can express it, `kernels/name.cl`.
struct Workload {
  std::string_view name;
  std::string_view title;
  Problem (*make_problem)();
  bool needs_sm_80 = false;
};

[[nodiscard]] std::span<const Workload> workloads();

}  // namespace heddle::bench
