#pragma once

// NumPy's transforms in long double, from their definitions.

#include <cstdint>
#include <string_view>
#include <vector>

namespace heddle::test {

/// Real numbers in C order. Complex ones have a last axis of 2.
struct Samples {
  std::vector<std::int64_t> shape;
  std::vector<long double> values;
};

/// `name` is such as `irfft2`, over the last `rank` axes. `n` is the length of the real axis.
[[nodiscard]] Samples reference_fft(std::string_view name, int rank, std::int64_t n, Samples x);

}  // namespace heddle::test
