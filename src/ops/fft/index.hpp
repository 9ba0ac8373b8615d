#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "heddle/dsl/convert.hpp"
#include "heddle/ops/operands.hpp"

namespace heddle::ops::fourier {

/// An integer from 0 up, in a kernel. What is known while tracing is folded, so that fixed sizes
/// leave only constant offsets, and axes of length 1 leave nothing.
class Index {
 public:
  Index(std::int64_t known = 0) : known_(known), value_(Val<std::int64_t>(known)) {}
  template <class T>
  Index(const Val<T>& value) : value_(cast<std::int64_t>(value)) {}
  Index(const Operands& operands, std::string_view name)
      : known_(operands.known_size(name)), value_(operands.size(name)) {}

  [[nodiscard]] Val<std::int64_t> value() const {
    return known_ ? Val<std::int64_t>(*known_) : value_.to<std::int64_t>();
  }
  [[nodiscard]] bool is(std::int64_t number) const { return known_ == number; }
  [[nodiscard]] bool is_multiple_of(int tile) const { return known_ && *known_ % tile == 0; }

  friend Index operator+(const Index& a, const Index& b) {
    if (a.known_ && b.known_) return *a.known_ + *b.known_;
    return a.is(0) ? b : b.is(0) ? a : a.value() + b.value();
  }
  friend Index operator*(const Index& a, const Index& b) {
    if (a.known_ && b.known_) return *a.known_ * *b.known_;
    return a.is(1) || b.is(0) ? b : b.is(1) || a.is(0) ? a : a.value() * b.value();
  }
  friend Index operator/(const Index& a, const Index& b) {
    if (a.known_ && b.known_) return *a.known_ / *b.known_;
    return b.is(1) ? a : cast<std::uint64_t>(a.value()) / cast<std::uint64_t>(b.value());
  }

  /// Divides it by `extent`, and gives the remainder.
  Index take_digit(const Index& extent) {
    if (extent.is(1)) return 0;
    const Index whole = *this;
    *this = whole / extent;
    return whole.value() - (*this * extent).value();
  }

 private:
  std::optional<std::int64_t> known_;
  AnyVal value_;
};

}  // namespace heddle::ops::fourier
