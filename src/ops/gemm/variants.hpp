#pragma once

#include <string>
#include <vector>

#include "ops/gemm/problem.hpp"

namespace heddle::ops {

/// Those that serve the request's type on its device, `naive` first.
[[nodiscard]] std::vector<std::string> gemm_variants(const Request& request);
/// Chooses a variant, and plans it.
void plan_gemm(Plan& plan);

// Each of these serves every shape and layout with m, n, k and batch from 1 up.

/// A thread for each result. It also serves a k of 0.
void plan_naive_gemm(Plan& plan, const Gemm& gemm);
/// Square tiles of `a` and `b` in shared memory, and a thread for each result.
void plan_tiled_gemm(Plan& plan, const Gemm& gemm);
/// Tiles in shared memory, and 4×4 results in each thread's registers.
void plan_blocked_gemm(Plan& plan, const Gemm& gemm);
/// A block is one vector of a processor, and works on packed panels that fit its caches.
void plan_cpu_gemm(Plan& plan, const Gemm& gemm);

[[nodiscard]] inline Size tile_count(const Gemm& gemm, Size rows, int columns) {
  return gemm.batch * gemm.m.tiles_of(rows) * gemm.n.tiles_of(columns);
}

}  // namespace heddle::ops
