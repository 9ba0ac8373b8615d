#include "ops/gemm/block_work.hpp"

#include "heddle/dsl/warp.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

/// In tiles. A wave of an H100's tiles is then about square.
constexpr unsigned patch_height = 8;

Val<unsigned> narrow_size(const Operands& in, std::string_view name) {
  return cast<unsigned>(in.size(name));
}

Val<unsigned> tiles_along(const Operands& in, std::string_view name, int tile) {
  return (narrow_size(in, name) - 1) / static_cast<unsigned>(tile) + 1;
}

}  // namespace

Tiling tiling_of(const Operands& in) {
  return {.rows = in.constant("rows"),
          .columns = in.constant("columns"),
          .warp_rows = in.constant("warp_rows"),
          .warp_columns = in.constant("warp_columns"),
          .cluster = in.constant("cluster")};
}

Along along_of(const Operands& in, const std::string& factor) {
  return in.flag(factor + "_along_depth") ? Along::depth : Along::outer;
}

Work work_of(const Operands& in, const Val<int>& number, const Val<int>& rank) {
  const Tiling tiling = tiling_of(in);
  const Val down = tiles_along(in, "m", tiling.rows * tiling.cluster);
  const Val across = tiles_along(in, "n", tiling.columns);
  const Val matrix = in.flag("is_batched") ? cast<unsigned>(number) / (down * across) : Val(0u);
  const Val tile = cast<unsigned>(number) - matrix * down * across;
  const Val top = tile / (across * patch_height) * patch_height;
  const Val height = min(down - top, patch_height);
  const Val in_patch = tile - top * across;
  const Val row = (cast<int>(top + in_patch % height) * tiling.cluster + rank) * tiling.rows;
  const Val column = cast<int>(in_patch / height) * tiling.columns;
  const Val k = cast<int>(in.size("k"));
  if (in.known_size("parts") == 1) return {cast<int>(matrix), cast<int>(matrix), row, column, 0, k};

  const Val parts = narrow_size(in, "parts");
  const Val depth = cast<int>(in.size("part_depth"));
  const Val start = cast<int>(matrix % parts) * depth;
  return {cast<int>(matrix), cast<int>(matrix / parts), row, column, start, min(depth, k - start)};
}

WarpPlace warp_place(const Tiling& tiling) {
  // The shuffle shows the assembler that a warp's lanes agree, so it may use uniform registers.
  const Val number = shuffle(cast<unsigned>(thread_index().x) / warp_size, 0);
  const auto down = static_cast<unsigned>(tiling.rows / tiling.warp_rows);
  return {cast<int>(number), cast<int>(number % down), cast<int>(number / down)};
}

TileOutput::TileOutput(const Operands& in, const Work& work)
    : in_(in),
      work_(work),
      tiling_(tiling_of(in)),
      run_(in.constant("c_run")),
      output_(in, cast<int64_t>(work.matrix)),
      rows_(cast<int>(in.size("m")) - work.row),
      columns_(cast<int>(in.size("n")) - work.column) {}

void TileOutput::store(const Val<int>& row, const Val<int>& column,
                       std::span<const AnyVal> sums) const {
  const bool may_be_outside = is_ragged(in_, "m", int64_t{tiling_.rows} * tiling_.cluster) ||
                              is_ragged(in_, "n", tiling_.columns);
  const Index c_row = cast<int64_t>(work_.row + row);
  for (int first = 0; first < std::ssize(sums); first += run_) {
    const auto is_inside = [&] { return (row < rows_) & (column + first < columns_); };
    guarded(may_be_outside, is_inside, [&] {
      const Index c_column = cast<int64_t>(work_.column + column + first);
      std::vector<AnyVal> results;
      results.reserve(run_);
      for (int i = 0; i < run_; ++i) {
        results.push_back(output_.finish(c_row, c_column + constant_index(i), sums[first + i]));
      }
      output_.c().at(c_row, c_column).store_vector(results);
    });
  }
}

void TileOutput::store_by_strips(
    const WarpPlace& warp, const Ptr<float>& memory,
    const std::function<void(const SharedTile<float>&, int, int)>& fill) const {
  const SharedTile strip(memory, strip_shape);
  const int lanes_across = strip_shape.columns / run_;
  const Val first_row = lane_index() / Val(lanes_across);
  const Val column = lane_index() % Val(lanes_across) * run_;
  for (int down = 0; down < tiling_.warp_rows / strip_shape.rows; ++down) {
    for (int across = 0; across < tiling_.warp_columns / strip_shape.columns; ++across) {
      fill(strip, down, across);
      warp_barrier();
      const Val top = warp.down * tiling_.warp_rows + down * strip_shape.rows;
      const Val left = warp.across * tiling_.warp_columns + across * strip_shape.columns;
      for_range(0, strip_shape.rows, warp_size / lanes_across, [&](const Val<int>& step) {
        const Val row = first_row + step;
        store(top + row, left + column, AnyPtr(strip.at(row, column)).load_vector(run_));
      });
      warp_barrier();
    }
  }
}

Val<float> TileOutput::finish(const Val<int>& row, const Val<int>& column,
                              const Val<float>& sum) const {
  if (!in_.has("epilogue")) return output_.finish(0, 0, sum).to<float>();
  return output_
      .finish(cast<int64_t>(work_.row + min(row, rows_ - 1)),
              cast<int64_t>(work_.column + min(column, columns_ - 1)), sum)
      .to<float>();
}

}  // namespace heddle::ops
