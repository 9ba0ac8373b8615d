#pragma once

#include <vector>

#include "backend/check/analysis.hpp"
#include "heddle/check.hpp"

namespace heddle::check {

/// What is counted of one step; see `LineProfile`.
struct StepCounts {
  std::uint64_t warps = 0;
  std::uint64_t threads = 0;
  std::uint64_t divergences = 0;
  std::uint64_t global_requests = 0;
  std::uint64_t sectors = 0;
  std::uint64_t shared_requests = 0;
  std::uint64_t conflicts = 0;

  /// Each of `lanes` accesses `bytes` at its address.
  void add_global_request(const Row& addresses, host::Lanes lanes);
  void add_shared_request(const Row& addresses, host::Lanes lanes, int bytes);
};

/// `counts` is by step.
[[nodiscard]] std::vector<LineProfile> by_line(const AnalysedKernel& kernel,
                                               const std::vector<StepCounts>& counts);

}  // namespace heddle::check
