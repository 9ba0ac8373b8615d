#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

namespace heddle::test {

/// Runs `checks` in a new process of the same test, and fails if they do, or if its standard error
/// does not match `pattern`. A GPU is lost to the process whose kernel failed, and some settings
/// are read only once.
inline void expect_in_own_process(const std::function<::testing::AssertionResult()>& checks,
                                  const char* pattern = "") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    const ::testing::AssertionResult result = checks();
    std::fputs(result.message(), stderr);
    std::fflush(nullptr);
    std::_Exit(result ? 0 : 1);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), pattern);
}

}  // namespace heddle::test
