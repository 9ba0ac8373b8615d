#pragma once

// Complex numbers in a kernel, and the small transforms that a thread does in its registers.

#include <functional>

#include "heddle/dsl/math.hpp"
#include "heddle/dsl/memory.hpp"

namespace heddle::ops::fourier {

template <class T>
struct Complex {
  Val<T> re, im;

  [[nodiscard]] static Complex load(const Ptr<const T>& pair) {
    const auto [real, imaginary] = load_vector<2>(pair);
    return {real, imaginary};
  }

  [[nodiscard]] Complex conjugate() const { return {re, -im}; }
  /// Done before and after a forward transform, this makes it an inverse one.
  [[nodiscard]] Complex swapped() const { return {im, re}; }

  friend Complex operator+(const Complex& a, const Complex& b) {
    return {a.re + b.re, a.im + b.im};
  }
  friend Complex operator-(const Complex& a, const Complex& b) {
    return {a.re - b.re, a.im - b.im};
  }
  friend Complex operator*(const Complex& a, const Complex& b) {
    return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
  }
};

template <class T>
using Reader = std::function<Complex<T>(int index)>;
template <class T>
using Writer = std::function<void(int index, const Complex<T>& value)>;

/// The forward transform of `radix` numbers. Each is read just before its use and written as soon
/// as it is known, which spares registers, but every read comes before the first write.
template <class T>
void butterfly(int radix, const Reader<T>& read, const Writer<T>& write);

}  // namespace heddle::ops::fourier
