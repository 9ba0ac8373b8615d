#pragma once

// Arrays of [outer][n][inner], for the operations that work along one axis.

#include "ops/fixture.hpp"

namespace heddle::test {

/// Between them, these reach every walk of the kernels, with one pass and with several.
inline const std::vector<Extents> line_shapes{
    {1, 1, 1}, {70, 3, 1}, {3, 32, 1},   {9, 1021, 1}, {2, 4096, 1}, {1, 16411, 1},
    {2, 5, 3}, {2, 67, 3}, {1, 4099, 2}, {2, 1, 33},   {2, 131, 37}, {1, 256, 64}};

inline Numbers line_of(const Numbers& x, const Extents& shape, std::size_t line) {
  Numbers numbers(shape[1]);
  for (std::size_t i = 0; i < shape[1]; ++i)
    numbers[i] = x[(line / shape[2] * shape[1] + i) * shape[2] + line % shape[2]];
  return numbers;
}

inline Numbers for_each_line(const Numbers& x, const Extents& shape,
                             const std::function<double(const Numbers&)>& function) {
  Numbers results(shape[0] * shape[2]);
  for (std::size_t line = 0; line < results.size(); ++line)
    results[line] = function(line_of(x, shape, line));
  return results;
}

}  // namespace heddle::test
