#pragma once

// What the GPU-shaped kernels share: which tile a block computes, and its operands and results.

#include "heddle/dsl/tile_copy.hpp"
#include "ops/gemm/tiling.hpp"
#include "ops/gemm/traced.hpp"

namespace heddle::ops {

[[nodiscard]] Tiling tiling_of(const Operands& in);
[[nodiscard]] Along along_of(const Operands& in, const std::string& factor);

/// One tile of one part of the depth.
struct Work {
  Val<int> matrix;  ///< among those that are written
  Val<int> batch;   ///< of `a` and `b`
  Val<int> row;
  Val<int> column;
  Val<int> start;  ///< along k
  Val<int> depth;
};

/// Neighbouring numbers make a patch of `c` and not a row, so that they share operands in the
/// cache. `rank` is the block's in its cluster.
[[nodiscard]] Work work_of(const Operands& in, const Val<int>& number, const Val<int>& rank = 0);

/// Which of the tile's warp-sized blocks a warp computes.
struct WarpPlace {
  Val<int> number, down, across;
};

[[nodiscard]] WarpPlace warp_place(const Tiling& tiling);

/// The extents of an operand's tile, as it lies in memory.
[[nodiscard]] constexpr TileShape operand_shape(Along along, int extent, int depth) {
  return along == Along::depth ? TileShape{extent, depth} : TileShape{depth, extent};
}

/// The block of such a tile that is so many steps along the outer axis and along the depth.
template <class T>
[[nodiscard]] SharedTile<T> operand_block(const SharedTile<T>& tile, Along along, int extent,
                                          int depth, const Val<int>& outer, const Val<int>& deep) {
  const bool by_rows = along == Along::depth;
  const TileShape shape = operand_shape(along, extent, depth);
  return tile.block(shape.rows, shape.columns, by_rows ? outer : deep, by_rows ? deep : outer);
}

/// The rows of `a`, or the columns of `b`, that a tile needs.
template <class T>
class Band {
 public:
  Band(const Operands& in, Side side, const Work& work)
      : Band(in, side == Side::left ? "a" : "b", side == Side::left ? "m" : "n",
             in.constant(side == Side::left ? "rows" : "columns"),
             side == Side::left ? work.row : work.column, work) {}

  [[nodiscard]] Along along() const { return along_; }
  [[nodiscard]] int extent() const { return extent_; }

  /// From so far along the work's depth. Past its end, that is all zeros.
  [[nodiscard]] GlobalTile<T> from(const Val<int>& k) const {
    const Index row_stride = matrix_.row_stride;
    const Index column_stride = matrix_.column_stride;
    const bool by_rows = along_ == Along::depth;
    const std::optional<Val<int>> deep = depth_ - k;
    return {first_ + cast<std::int64_t>(k) * (by_rows ? column_stride : row_stride), row_stride,
            by_rows ? outer_ : deep, by_rows ? deep : outer_,
            is_in_pieces_ ? std::nullopt : std::optional(column_stride)};
  }

  /// Starts to read a step of that into the block's registers.
  [[nodiscard]] StagedTile<T> stage(const Val<int>& k, int depth, int threads, Along wanted) const {
    const TileShape shape = operand_shape(along_, extent_, depth);
    return {from(k), {shape.rows, shape.columns, threads, wanted != along_}};
  }

 private:
  Band(const Operands& in, const std::string& name, std::string_view size, int extent,
       const Val<int>& position, const Work& work)
      : along_(along_of(in, name)),
        extent_(extent),
        is_in_pieces_(in.flag(name + "_in_pieces")),
        matrix_(in, name, cast<std::int64_t>(work.batch)),
        first_(matrix_
                   .at(cast<std::int64_t>(along_ == Along::depth ? position : work.start),
                       cast<std::int64_t>(along_ == Along::depth ? work.start : position))
                   .template as<const T>()),
        depth_(work.depth) {
    if (is_ragged(in, size, extent)) outer_.emplace(cast<int>(in.size(size)) - position);
  }

  Along along_;
  int extent_;
  bool is_in_pieces_;
  TracedMatrix matrix_;
  Ptr<const T> first_;
  Val<int> depth_;
  std::optional<Val<int>> outer_;  // what is left of that axis, where it may end inside the tile
};

/// Tensor cores scatter a row's sums over the lanes. So a warp passes them through a strip of
/// shared memory of its own, to write `c` in whole sectors.
inline constexpr TileShape strip_shape = {.rows = 16, .columns = 32, .padding = 8};

/// Finishes and writes a tile's results, as far as they lie inside `c`.
class TileOutput {
 public:
  TileOutput(const Operands& in, const Work& work);

  /// Sums that lie side by side, and make whole runs. The place is within the tile.
  void store(const Val<int>& row, const Val<int>& column, std::span<const AnyVal> sums) const;
  /// A warp's results. `fill(strip, down, across)` writes each strip of its sums.
  void store_by_strips(const WarpPlace& warp, const Ptr<float>& memory,
                       const std::function<void(const SharedTile<float>&, int, int)>& fill) const;
  /// What belongs in a place. For one outside `c` it is of no use, but reads nothing stray.
  [[nodiscard]] Val<float> finish(const Val<int>& row, const Val<int>& column,
                                  const Val<float>& sum) const;

 private:
  const Operands& in_;
  Work work_;
  Tiling tiling_;
  int run_;
  GemmOutput output_;
  Val<int> rows_;  // of `c`, from the tile's first on
  Val<int> columns_;
};

}  // namespace heddle::ops
