#pragma once

#include <cstdint>
#include <string>

#include "heddle/dim3.hpp"

namespace heddle::test {

/// A kernel `random(input, output, n)` without races, so that every schedule gives one answer.
struct RandomKernel {
  static constexpr std::uint32_t input_words = 1024;  ///< the last 32 of which are equal
  static constexpr std::uint32_t blocks = 3;

  std::string ptx;
  Dim3 block;
  std::size_t output_words = 0;
};

[[nodiscard]] RandomKernel make_random_kernel(std::uint32_t seed);

}  // namespace heddle::test
