#include "scenarios.hpp"

#include <array>

namespace heddle::examples {

std::span<const Scenario> scenarios() {
  static constexpr std::array all{
      Scenario{"gradient", "build a kernel, run it, see it", gradient},
      Scenario{"matmul", "a tiled matrix product in the DSL", matmul},
      Scenario{"templates", "CUDA C++ at run time", templates},
      Scenario{"library", "named kernels on the best device", library},
      Scenario{"variants", "generate GEMM kernels without a device", variants},
  };
  return all;
}

}  // namespace heddle::examples
