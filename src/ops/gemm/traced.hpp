#pragma once

// A GEMM's operands inside its kernels.

#include <string>
#include <vector>

#include "ops/kernel_parts.hpp"

namespace heddle::ops {

/// One matrix of a batch.
class TracedMatrix {
 public:
  TracedMatrix(const Operands& in, const std::string& name, const Index& batch);

  [[nodiscard]] AnyPtr at(const Index& row, const Index& column) const {
    return data + row * row_stride + column * column_stride;
  }

  AnyPtr data;
  Index row_stride, column_stride;
};

/// Where a tile of `c` starts. Tiles are numbered by batch, then by row, then by column.
struct TilePlace {
  Index batch, row, column;
};

[[nodiscard]] TilePlace place_of_tile(const Operands& in, const Index& tile, int rows, int columns);
[[nodiscard]] TilePlace place_of_tile(const Operands& in, const Index& tile, const Index& rows,
                                      int columns);

/// What follows the products: alpha, beta, the epilogue and the store.
class GemmOutput {
 public:
  GemmOutput(const Operands& in, const Index& batch);

  /// What belongs in that place of `c`, given the sum of its products in the computed type.
  [[nodiscard]] AnyVal finish(const Index& row, const Index& column, const AnyVal& sum) const;
  void store(const Index& row, const Index& column, const AnyVal& sum) const {
    c_.at(row, column).store(finish(row, column, sum));
  }
  [[nodiscard]] const TracedMatrix& c() const { return c_; }

 private:
  const Operands& in_;
  TracedMatrix c_;
  std::vector<TracedMatrix> inputs_;
};

}  // namespace heddle::ops
