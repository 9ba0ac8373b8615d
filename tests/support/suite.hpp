#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace heddle::test {

/// Whether `./dev test --full` is running, so that a test may take its time.
[[nodiscard]] bool is_full_suite();

/// CI has every tool, so there a `reason` must start "No GPU:", or "Not on OpenCL:" for what such a
/// device cannot run.
[[nodiscard]] bool may_skip(std::string_view reason);

}  // namespace heddle::test

/// Leaves a test or a `SetUp` as skipped, or as failed where `may_skip` forbids that. It is a
/// macro because GoogleTest's skip has to return from the test itself.
#define HEDDLE_SKIP_UNLESS(condition, reason)                     \
  do {                                                            \
    if (condition) break;                                         \
    if (heddle::test::may_skip(reason)) GTEST_SKIP() << (reason); \
    GTEST_FAIL() << "CI may not skip this test: " << (reason);    \
  } while (false)
