#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "heddle/dim3.hpp"

namespace heddle::test {

/// A kernel `random(input, marks, output, n)` for which every schedule gives one answer. Its
/// accesses come right up to both ends of `input` and `marks`.
struct RandomKernel {
  static constexpr int input_words = 1024;  ///< the last 32 of which are equal
  static constexpr int mark_words = 1024;   ///< which it only writes
  static constexpr int zeroed_words = 256;  ///< at the start of `output`; the rest may be anything
  static constexpr std::uint32_t most_n = 130;

  std::string ptx;
  Dim3 grid;
  Dim3 block;
  std::size_t output_words = 0;
};

/// Where the threads of one barrier or warp step may be.
enum class Meeting { anywhere, at_one_instruction };

/// A `length` of 1 gives a few hundred instructions. Every compiler makes the same of a seed.
[[nodiscard]] RandomKernel make_random_kernel(std::uint32_t seed, int length = 1,
                                              Meeting meeting = Meeting::anywhere);

/// The input, the marks and the output, as they are before the launch.
[[nodiscard]] std::array<std::vector<std::uint32_t>, 3> arrays_for(const RandomKernel& random,
                                                                   std::uint32_t seed);

}  // namespace heddle::test
