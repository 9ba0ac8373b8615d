#pragma once

// Softmax of contiguous rows that are short enough to be read from memory once.

#include "ops/reduce/reduction.hpp"

namespace heddle::ops {

struct SoftmaxRows {
  std::string name;
  Array input, output;
  Lines lines;
  bool is_log = false;
};

inline constexpr int longest_gpu_row = 8192;
inline constexpr int longest_cpu_row_bytes = 128 << 10;

/// The row stays in the registers of a warp or a block.
void plan_gpu_rows(Plan& plan, const SoftmaxRows& rows);
/// A block of one gang walks the row three times, and the later two in the cache. Where rows are
/// shorter than a gang, each thread has one.
void plan_cpu_rows(Plan& plan, const SoftmaxRows& rows);

}  // namespace heddle::ops
