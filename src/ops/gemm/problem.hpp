#pragma once

// A GEMM as its variants see it: the transposes are gone into the strides, every operand has a
// batch axis, and `m`, `n` and `batch` are at least 1.

#include <string>
#include <vector>

#include "heddle/ops/plan.hpp"

namespace heddle::ops {

struct Matrix {
  Array array;  ///< with three axes
  Size batch_stride = 0;
  Size row_stride = 0;
  Size column_stride = 0;
};

struct Gemm {
  ElementType type{};
  Size batch = 0, m = 0, n = 0, k = 0;
  Matrix a, b, c;
  Number alpha, beta;
  const Function* epilogue = nullptr;
  std::vector<Matrix> epilogue_inputs;  ///< each of the shape of `c`
};

/// The shape of `c`, after a check of `a` and `b`.
[[nodiscard]] Layout gemm_result(const Request& request);
[[nodiscard]] Gemm gemm_problem(Plan& plan);
[[nodiscard]] Matrix transposed(const Matrix& matrix);
/// The same work, as the transpose of `c` from those of `b` and `a`.
[[nodiscard]] Gemm transposed(Gemm gemm);

/// What `TracedMatrix` reads under that name.
void add_operands(std::vector<Operand>& operands, const std::string& name, const Matrix& matrix);
/// `m`, `n`, `k`, and what `GemmOutput` reads.
[[nodiscard]] std::vector<Operand> output_operands(const Gemm& gemm);
/// Those, with `a` and `b`.
[[nodiscard]] std::vector<Operand> all_operands(const Gemm& gemm);

}  // namespace heddle::ops
