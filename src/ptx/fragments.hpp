#pragma once

// How much of a matrix each thread holds in a matrix instruction.

#include "heddle/ptx/form.hpp"

namespace heddle::ptx {

/// Of D = A × B + C. What `ldmatrix` and `stmatrix` move counts as D.
enum class Matrix : std::uint8_t { a, b, c, d };

struct Fragment {
  int rows = 0;  ///< of the whole matrix
  int columns = 0;
  Type element{};
  Type register_type{};
  int registers = 0;  ///< of each thread
};

[[nodiscard]] Fragment fragment_of(const Form& form, Matrix matrix);

/// Whether it is the `mma` of sm_70, in which each eight lanes multiply matrices of their own.
[[nodiscard]] bool is_quad_pair_product(const Form& form);

/// How many coordinates a tensor copy takes.
[[nodiscard]] int rank_of(const Form& form);

}  // namespace heddle::ptx
