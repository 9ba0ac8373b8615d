// What the problems are made of.

#pragma once

#include <random>
#include <utility>

#include "../workloads.hpp"

namespace heddle::bench {

/// The largest relative error of one rounding to `float`.
constexpr double roundoff = 0x1p-24;

// The random numbers are uniform, and the same with every standard library.

/// In [-scale, scale).
inline std::vector<float> random_values(std::size_t count, std::uint32_t seed, float scale = 1) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = scale * (static_cast<float>(random() >> 8) * 0x1p-23f - 1);
  return values;
}

inline std::vector<float> random_between(std::size_t count, std::uint32_t seed, float low,
                                         float high) {
  std::vector<float> values = random_values(count, seed, (high - low) / 2);
  for (float& value : values) value += (low + high) / 2;
  return values;
}

/// In [0, end).
template <class T>
std::vector<T> random_integers(std::size_t count, std::uint32_t seed, std::uint32_t end) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<std::uint32_t>(random()) % end);
  return values;
}

template <class T>
std::vector<std::byte> bytes_of(const std::vector<T>& values) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

template <class T>
Input input(const std::vector<T>& values) {
  return {bytes_of(values)};
}

inline Bounds around(double value, double tolerance) {
  return {static_cast<float>(value - tolerance), static_cast<float>(value + tolerance)};
}

/// For integers up to 2²⁴, which a `float` holds exactly.
inline Bounds between(int low, int high) {
  return {static_cast<float>(low), static_cast<float>(high)};
}

inline Output exactly(const std::vector<int>& values) {
  Output output{.element = Element::i32};
  output.expected.reserve(values.size());
  for (const int value : values) output.expected.push_back(between(value, value));
  return output;
}

constexpr std::uint32_t blocks_for(std::uint32_t size, std::uint32_t block) {
  return (size + block - 1) / block;
}

template <class... Arguments>
Problem problem(std::string size, Extent grid, Extent block, Arguments... arguments) {
  Problem result{.size = std::move(size), .grid = grid, .block = block};
  (result.arguments.emplace_back(std::move(arguments)), ...);
  return result;
}

}  // namespace heddle::bench
