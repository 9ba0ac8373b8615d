#pragma once

// Roots of unity. Kernels compute them in 64 bits, from angles that are reduced as integers.

#include <cstdint>

#include "heddle/ops/plan.hpp"

namespace heddle::ops::fourier {

/// exp(-2πi · row · column / (rows · columns)), in the shape `[rows / group, columns, 2, group]`.
/// So a `group` of 1 gives a matrix of complex numbers, and a larger one keeps the parts apart.
struct Twiddles {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t group = 1;
};
[[nodiscard]] Array twiddle_table(Plan& plan, ElementType type, Twiddles twiddles);

/// exp(-πi · j² / n) for each `j` below `count`, which is 2³² at most.
[[nodiscard]] Array chirp_table(Plan& plan, ElementType type, std::int64_t n, std::int64_t count);

/// Scratch memory with what Bluestein's algorithm convolves with: the chirp's conjugate for `j`
/// from `1 - n` to `n - 1`, wrapped around `length` and divided by it.
[[nodiscard]] Array chirp_filter(Plan& plan, ElementType type, std::int64_t n, std::int64_t length);

}  // namespace heddle::ops::fourier
