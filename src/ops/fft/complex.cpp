#include "ops/fft/complex.hpp"

#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

namespace heddle::ops::fourier {
namespace {

long double angle_of(int part, int whole) {
  return 2 * std::numbers::pi_v<long double> * (part % whole) / whole;
}

/// `a` times exp(-2πi · part / whole).
template <class T>
Complex<T> rotated(const Complex<T>& a, int part, int whole) {
  if (part == 0) return a;
  if (4 * part >= whole && whole % 4 == 0)
    return rotated<T>({a.im, -a.re}, part - whole / 4, whole);
  const auto cosine = static_cast<T>(std::cos(angle_of(part, whole)));
  if (8 * part == whole) return {(a.re + a.im) * cosine, (a.im - a.re) * cosine};
  return a * Complex<T>{cosine, static_cast<T>(-std::sin(angle_of(part, whole)))};
}

/// Inputs `j` and `radix - j` share a cosine and a sine, and so do such outputs.
template <class T>
void odd_butterfly(int radix, const Reader<T>& read, const Writer<T>& write) {
  const int pairs = radix / 2;
  const Complex<T> first = read(0);
  std::vector<Complex<T>> sums, differences;
  sums.reserve(pairs);
  differences.reserve(pairs);
  std::optional<Complex<T>> total(first);
  for (int j = 1; j <= pairs; ++j) {
    const Complex<T> low = read(j);
    const Complex<T> high = read(radix - j);
    sums.push_back(low + high);
    differences.push_back(low - high);
    total.emplace(*total + sums.back());
  }
  write(0, *total);

  const auto accumulate = [](std::optional<Complex<T>>& sum, const Complex<T>& a, long double by) {
    const auto weight = static_cast<T>(by);
    sum.emplace(sum ? Complex<T>{fma(a.re, weight, sum->re), fma(a.im, weight, sum->im)}
                    : Complex<T>{a.re * weight, a.im * weight});
  };
  for (int k = 1; k <= pairs; ++k) {
    std::optional<Complex<T>> even(first), odd;
    for (int j = 1; j <= pairs; ++j) {
      accumulate(even, sums[j - 1], std::cos(angle_of(j * k, radix)));
      accumulate(odd, differences[j - 1], std::sin(angle_of(j * k, radix)));
    }
    write(k, {even->re + odd->im, even->im - odd->re});
    write(radix - k, {even->re - odd->im, even->im + odd->re});
  }
}

int first_factor(int radix) {
  if (radix > 4 && radix % 4 == 0) return 4;
  for (int factor = 2; factor < radix; ++factor) {
    if (radix % factor == 0) return factor;
  }
  return radix;
}

}  // namespace

template <class T>
void butterfly(int radix, const Reader<T>& read, const Writer<T>& write) {
  if (radix == 2) {
    const Complex<T> a = read(0);
    const Complex<T> b = read(1);
    write(0, a + b);
    return write(1, a - b);
  }
  const int rows = first_factor(radix);
  const int columns = radix / rows;
  if (columns == 1) return odd_butterfly(radix, read, write);

  std::vector<std::vector<Complex<T>>> middle(rows);
  for (int column = 0; column < columns; ++column) {
    butterfly<T>(
        rows, [&](int row) { return read(row * columns + column); },
        [&](int row, const Complex<T>& value) {
          middle[row].push_back(rotated(value, row * column, radix));
        });
  }
  for (int row = 0; row < rows; ++row) {
    butterfly<T>(
        columns, [&](int column) { return middle[row][column]; },
        [&](int column, const Complex<T>& value) { write(row + rows * column, value); });
  }
}

template void butterfly<float>(int, const Reader<float>&, const Writer<float>&);
template void butterfly<double>(int, const Reader<double>&, const Writer<double>&);

}  // namespace heddle::ops::fourier
