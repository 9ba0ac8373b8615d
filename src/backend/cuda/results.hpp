#pragma once

// The driver's results as Heddle's errors. The table is built in, because the toolkit's stub and a
// driver that failed to start cannot name their own codes.

#include <span>
#include <string_view>

#include "backend/cuda/api.hpp"
#include "heddle/error.hpp"

namespace heddle::cuda {

struct KnownResult {
  unsigned number;
  std::string_view name;  ///< what follows `CUDA_ERROR_`
  ErrorCode code;
  std::string_view meaning;
  std::string_view remedy = {};
};

[[nodiscard]] std::span<const KnownResult> known_results();

inline constexpr std::string_view waiting = "waiting for the GPU";

/// `doing` completes "while ...".
[[noreturn]] void fail_with(Result result, std::string_view doing, ErrorDetails details = {});

inline void check(Result result, std::string_view doing) {
  if (result != Result::success) fail_with(result, doing);
}

/// For calls that find devices: whatever the failure, the device is not available.
void check_available(Result result, std::string_view doing);

/// For the result of a query: whether the work has finished.
[[nodiscard]] inline bool check_done(Result result, std::string_view doing) {
  if (result != Result::not_ready) check(result, doing);
  return result == Result::success;
}

}  // namespace heddle::cuda
