#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "heddle/dsl.hpp"
#include "support/devices.hpp"

namespace heddle::test {

/// Fails unless ptxas takes `ptx` for every architecture from its own target up.
void expect_assembles(const std::string& ptx);

/// Fails unless tracing `body` throws with that cause, and names the caller's file.
void expect_refused(std::string_view cause, detail::Callback<void, Ptr<int>> body,
                    CallSite site = CallSite::here());
/// The number of the lowest target for a kernel with that body.
[[nodiscard]] int target_of(detail::Callback<void, Ptr<int>> body);

/// Runs traced kernels on every device. At the end, all of them go through ptxas together.
class Dsl : public OnEveryDevice {
 public:
  static void TearDownTestSuite();  // NOLINT(readability-identifier-naming)

  template <class F>
  [[nodiscard]] static auto build(const F& function, const TraceOptions& options = {}) {
    const auto program = trace(fresh_name(), function, {}, options);
    keep(program);
    skip_for_want_of_f64(program);
    return load(program);
  }

  /// What `function(Ptr<T>)` leaves in an array of `count` zeros.
  template <class T, class F>
  [[nodiscard]] std::vector<T> run(std::size_t count, const LaunchShape& shape, const F& function) {
    const Buffer out = stream().upload(std::vector<T>(count));
    stream().launch(build(function), shape, out);
    return stream().download(out);
  }

  /// `function(a[i], b[i])` for each `i`.
  template <class Out, class In>
  [[nodiscard]] std::vector<Out> map(const std::vector<In>& a, const std::vector<In>& b,
                                     detail::Callback<Val<Out>, Val<In>, Val<In>> function) {
    const auto kernel = build([&](Ptr<const In> x, Ptr<const In> y, Ptr<Out> out) {
      const Val i = global_index();
      when(i < static_cast<int>(a.size()), [&] { out[i] = function(x[i], y[i]); });
    });
    const Buffer<Out> results(device(), a.size());
    stream().launch(kernel, cover(a.size()), stream().upload(a), stream().upload(b), results);
    return stream().download(results);
  }

  /// Checks `traced(t)` against `expected(t)` in each thread of one block. By default that is more
  /// than a warp, and no multiple of a gang.
  void expect_each_thread(detail::Callback<Val<int>, Val<int>> traced,
                          detail::Callback<int, int> expected, int threads = 45);

  /// Saves the kernels of `program` for ptxas.
  static void keep(const Program& program);

  using OnEveryDevice::stream;

 private:
  static std::string fresh_name();
  /// Ends the test there, with what it has found so far.
  static void skip_for_want_of_f64(const Program& program);
};

/// The values at which arithmetic and conversions go wrong first.
template <class T>
std::vector<T> corner_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::floating_point<T>) {
    return {T(0),
            -T(0),
            T(1),
            T(-1),
            T(0.1),
            T(0.5),
            T(-1.5),
            T(2.5),
            T(1) + Limits::epsilon(),
            Limits::denorm_min(),
            Limits::min(),
            Limits::max(),
            Limits::lowest(),
            Limits::infinity(),
            -Limits::infinity(),
            Limits::quiet_NaN()};
  } else {
    return {T(0),
            T(1),
            T(-1),
            T(7),
            T(-7),
            T(Limits::digits),
            T(0x5a5a'5a5a'5a5a'5ac3),
            T(Limits::max() / 2 + 1),
            Limits::max(),
            Limits::min()};
  }
}

/// The same number with the same sign; or NaN, where exactly that is wanted.
template <class T>
bool identical(T value, T wanted) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(wanted)) return std::isnan(value);
    if (std::signbit(value) != std::signbit(wanted)) return false;
  }
  return value == wanted;
}

}  // namespace heddle::test
