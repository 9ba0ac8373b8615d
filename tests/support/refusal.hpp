#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "heddle/error.hpp"

namespace heddle::test {

/// Whether `action` throws an `Error` with that code, whose message has each of the parts.
inline ::testing::AssertionResult fails_with(const std::function<void()>& action, ErrorCode code,
                                             std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Error& error) {
    bool matches = error.code() == code;
    for (const std::string_view part : parts) {
      matches = matches && std::string_view(error.what()).find(part) != std::string_view::npos;
    }
    if (matches) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace heddle::test

#define HEDDLE_EXPECT_ERROR(expression, code, ...)                               \
  EXPECT_TRUE(::heddle::test::fails_with([&] { static_cast<void>(expression); }, \
                                         ::heddle::ErrorCode::code, {__VA_ARGS__}))
