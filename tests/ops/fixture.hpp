#pragma once

// Tests of the library hold every array on the host as doubles, whatever its type on the device.

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "heddle/heddle.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"
#include "support/suite.hpp"

namespace heddle::test {

using Numbers = std::vector<double>;
using Extents = std::vector<std::size_t>;

inline constexpr std::array floating_types{ElementType::f32, ElementType::f64, ElementType::f16,
                                           ElementType::bf16};

/// Half of the distance from 1 to the next number of the type; 0 for integers.
[[nodiscard]] double roundoff(ElementType type);
/// That of the type in which the library computes.
[[nodiscard]] double computed_roundoff(ElementType type);
/// The distance between its subnormal numbers.
[[nodiscard]] double tiniest(ElementType type);
/// The nearest that the type holds.
[[nodiscard]] double rounded(ElementType type, double number);
/// Seeded, uniform, and exact in the type.
[[nodiscard]] Numbers random_numbers(ElementType type, std::size_t count, double low = -1,
                                     double high = 1, unsigned seed = 1);
[[nodiscard]] std::size_t count_of(const Extents& shape);

/// Each must be within `bound(i)`. A NaN or an infinity passes only where the very same is
/// expected.
[[nodiscard]] ::testing::AssertionResult are_within(
    const Numbers& found, const Numbers& expected, const std::function<double(std::size_t)>& bound);
[[nodiscard]] ::testing::AssertionResult are_same(const Numbers& found, const Numbers& expected);

/// The library's kernels are always compiled, so this leaves the interpreter out.
[[nodiscard]] std::vector<TestDevice> library_devices();

class OnLibraryDevices : public OnEveryDevice {
 protected:
  [[nodiscard]] AnyView upload(ElementType type, const Extents& shape, const Numbers& numbers);
  /// In C order.
  [[nodiscard]] Numbers download(const AnyView& view);
  /// A new, unwritten array for the operation's result.
  [[nodiscard]] AnyView allocate(const ops::Layout& layout);
  /// Runs an operation into a new `out`.
  [[nodiscard]] Numbers call(const ops::Operation& operation, ops::Bindings arguments);
  /// Of `gpu` and `cpu`. Compiling is what takes the time, so in the quick suite `cpu` runs its own
  /// variant alone, and `check` runs both.
  [[nodiscard]] static std::vector<std::string> variants();
};

}  // namespace heddle::test

#define HEDDLE_TEST_ON_LIBRARY_DEVICES(Fixture)                                               \
  INSTANTIATE_TEST_SUITE_P(, Fixture, ::testing::ValuesIn(::heddle::test::library_devices()), \
                           ::testing::PrintToStringParamName())
