// GEMM on the tensor cores of sm_70 and sm_75, which have no asynchronous copies. The next tiles
// wait in registers while those in shared memory are multiplied.

#include "heddle/dsl/wmma.hpp"

#include "heddle/dsl/warp.hpp"
#include "ops/gemm/block_work.hpp"

namespace heddle::ops {
namespace {

constexpr int depth = 64;
/// Of a fragment.
constexpr int side = 16;

/// `wmma` cannot follow a swizzle. A piece of padding moves each row to other banks. Rows
/// are then multiples of 16 bytes, which CUDA C++ documents as enough, though the PTX ISA asks
/// for 32.
constexpr TileShape padded_shape(Along along, int extent) {
  TileShape shape = operand_shape(along, extent, depth);
  shape.padding = piece_bytes / sizeof(Half);
  return shape;
}

/// A warp's fragments for one step of the depth.
template <class Fragment>
std::vector<Fragment> load_fragments(const SharedTile<Half>& tile, const Band<Half>& band,
                                     int extent, const Val<int>& warp, int step,
                                     MatrixOrder order) {
  const SharedTile part = operand_block(tile, band.along(), extent, side, warp, step);
  std::vector<Fragment> fragments;
  fragments.reserve(extent / side);
  for (int i = 0; i < extent / side; ++i) {
    fragments.emplace_back(operand_block(part, band.along(), side, side, i, 0).at(0, 0),
                           padded_shape(band.along(), band.extent()).stride(), order);
  }
  return fragments;
}

void wmma_gemm(const Operands& in) {
  const Tiling tiling = tiling_of(in);
  const int threads = tiling.warps() * warp_size;
  const Work work = work_of(in, block_index().x);
  const WarpPlace warp = warp_place(tiling);
  const Band<Half> a(in, Side::left, work);
  const Band<Half> b(in, Side::right, work);
  const MatrixOrder a_order =
      a.along() == Along::depth ? MatrixOrder::row_major : MatrixOrder::column_major;
  const MatrixOrder b_order =
      b.along() == Along::depth ? MatrixOrder::column_major : MatrixOrder::row_major;
  const TileShape a_shape = padded_shape(a.along(), tiling.rows);
  const TileShape b_shape = padded_shape(b.along(), tiling.columns);
  const Ptr memory = shared_array<Half>(a_shape.elements() + b_shape.elements(),
                                        {.name = "tiles", .alignment = 128});
  const SharedTile a_tile(memory, a_shape);
  const SharedTile b_tile(memory + a_shape.elements(), b_shape);
  const int across = tiling.warp_columns / side;
  std::vector<wmma::Accumulator<Half>> sums(static_cast<std::size_t>(tiling.warp_rows / side) *
                                            across);

  a.stage(0, depth, threads, a.along()).store(a_tile);
  b.stage(0, depth, threads, b.along()).store(b_tile);
  for_range(0, work.depth, depth, [&](const Val<int>& k) {
    barrier();
    const StagedTile next_a = a.stage(k + depth, depth, threads, a.along());
    const StagedTile next_b = b.stage(k + depth, depth, threads, b.along());
    for (int step = 0; step < depth / side; ++step) {
      const auto left = load_fragments<wmma::Fragment<Half, Side::left>>(
          a_tile, a, tiling.warp_rows, warp.down, step, a_order);
      const auto right = load_fragments<wmma::Fragment<Half, Side::right>>(
          b_tile, b, tiling.warp_columns, warp.across, step, b_order);
      for (int i = 0; i < std::ssize(sums); ++i)
        sums[i].add_product(left[i / across], right[i % across]);
    }
    barrier();
    next_a.store(a_tile);
    next_b.store(b_tile);
  });
  barrier();

  const Ptr strips = pointer_cast<float>(memory);
  TileOutput(in, work).store_by_strips(warp, strips + warp.number * strip_shape.elements(),
                                       [&](const SharedTile<float>& strip, int down, int right) {
                                         constexpr int each = strip_shape.columns / side;
                                         for (int i = 0; i < each; ++i) {
                                           sums[down * across + right * each + i].store(
                                               strip.at(0, i * side), strip_shape.stride(),
                                               MatrixOrder::row_major);
                                         }
                                       });
}

}  // namespace

void plan_wmma_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling) {
  const TiledProduct product(plan, gemm, tiling, depth);
  const auto threads = static_cast<std::uint32_t>(tiling.warps() * warp_size);
  product.launch({.name = "gemm_wmma",
                  .kernel = wmma_gemm,
                  .shape = {.grid = plan.grid(product.tiles()), .block = {threads}},
                  .operands = product.operands(stored_factor(gemm, Side::left),
                                               stored_factor(gemm, Side::right)),
                  .options = {.bounds = {.min_blocks = 1}}});
}

}  // namespace heddle::ops
