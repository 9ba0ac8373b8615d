#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "heddle/stream.hpp"

namespace heddle::bench {

// Where there are fewer numbers than elements, they repeat. That keeps large problems quick to
// make.

/// A new buffer, with the numbers rounded to that type.
[[nodiscard]] AnyView upload(const Stream& stream, std::span<const double> numbers,
                             ElementType type, const Shape& shape);

/// Each element is within `absolute + relative * |value|` of its value.
struct Answer {
  std::vector<double> values;
  double absolute = 0;
  double relative = 0;
};

/// The array that each side writes in its turn, with what it must then hold.
class CheckedOutput {
 public:
  /// `initial` is for an output that is read too.
  CheckedOutput(const Stream& stream, ElementType type, const Shape& shape, Answer answer,
                std::span<const double> initial = {});

  /// For a copy of `original`.
  CheckedOutput(const Stream& stream, const AnyView& original);

  [[nodiscard]] const AnyView& view() const { return view_; }

  /// To the initial values, or else to NaN.
  void reset() const;
  /// Throws if an element is wrong, and names `side` as its author.
  void check(std::string_view side);

 private:
  Stream stream_;
  AnyView view_;
  Answer answer_;
  std::vector<std::byte> initial_;
  std::vector<std::byte> found_;
  std::vector<std::byte>
      accepted_;  // the last that passed: a result that repeats is quick to check
};

}  // namespace heddle::bench
