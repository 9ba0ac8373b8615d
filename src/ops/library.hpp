#pragma once

// The families of the library.

#include <vector>

#include "heddle/ops/plan.hpp"

namespace heddle::ops {

[[nodiscard]] std::vector<Definition> gemm_definitions();
[[nodiscard]] std::vector<Definition> elementwise_definitions();
[[nodiscard]] std::vector<Definition> reduce_definitions();
[[nodiscard]] std::vector<Definition> softmax_definitions();
[[nodiscard]] std::vector<Definition> pool_definitions();
[[nodiscard]] std::vector<Definition> fft_definitions();

}  // namespace heddle::ops
