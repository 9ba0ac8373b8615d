#pragma once

// Copies of the factors for the `cpu` variant, in panels that it reads from end to end.

#include "ops/gemm/problem.hpp"

namespace heddle::ops {

constexpr int patch_rows = 6;
constexpr int unroll = 8;  // steps of k

// Each gives a matrix that has the distance between its panels in place of a stride.

[[nodiscard]] Matrix plan_pack_a(Plan& plan, const Gemm& gemm);
[[nodiscard]] Matrix plan_pack_b(Plan& plan, const Gemm& gemm, int width);

}  // namespace heddle::ops
