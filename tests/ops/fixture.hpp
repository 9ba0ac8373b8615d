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

/// The library's kernels are always compiled, so this leaves the interpreter out. OpenCL's
/// compilers are slow, so its devices are here only in the full suite.
[[nodiscard]] std::vector<TestDevice> library_devices();
[[nodiscard]] std::vector<TestDevice> opencl_devices();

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
  /// variant alone, and `check` runs both. OpenCL runs `gpu`, except in a `Sample`.
  [[nodiscard]] virtual std::vector<std::string> variants() const;
  /// Whether to run the full suite's cases. OpenCL never gets more than the quick one's.
  [[nodiscard]] static bool is_thorough() { return is_full_suite() && !on_opencl(); }
};

/// What the quick suite runs on OpenCL: each operation in each variant, once, at a ragged size.
template <class Fixture>
class Sample : public Fixture {
 protected:
  [[nodiscard]] std::vector<std::string> variants() const override { return {"gpu", "cpu"}; }

  /// `f32` where the device lacks f64.
  [[nodiscard]] static ElementType f64_if_any() {
    return Fixture::features().f64 ? ElementType::f64 : ElementType::f32;
  }
  /// The floating types by turns.
  [[nodiscard]] ElementType next_type() {
    const ElementType type = floating_types[turn_++ % floating_types.size()];
    return type == ElementType::f64 ? f64_if_any() : type;
  }

 private:
  std::size_t turn_ = 0;
};

}  // namespace heddle::test

#define HEDDLE_TEST_ON_LIBRARY_DEVICES(Fixture)                                               \
  INSTANTIATE_TEST_SUITE_P(, Fixture, ::testing::ValuesIn(::heddle::test::library_devices()), \
                           ::testing::PrintToStringParamName())

#define HEDDLE_TEST_ON_OPENCL(Fixture)                                                       \
  INSTANTIATE_TEST_SUITE_P(, Fixture, ::testing::ValuesIn(::heddle::test::opencl_devices()), \
                           ::testing::PrintToStringParamName())
