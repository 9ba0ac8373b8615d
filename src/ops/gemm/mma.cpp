// GEMM on the tensor cores of sm_80 and later. Asynchronous copies fill a ring of stages several
// turns ahead, and each step's fragments are loaded while those of the step before are multiplied.
// So neither global nor shared memory is waited for, and a turn has one barrier.

#include <algorithm>

#include "heddle/dsl/pipeline.hpp"
#include "heddle/dsl/warp.hpp"
#include "ops/gemm/block_work.hpp"

namespace heddle::ops {
namespace {

constexpr int least_stages = 3;
constexpr int most_stages = 4;

TileShape stage_shape(Along along, int extent, int depth, int element_bytes) {
  TileShape shape = operand_shape(along, extent, depth);
  if (along == Along::outer && element_bytes == 4) {
    shape.padding = 8;  // these are read as 4 rows of 8 words, which a swizzle would make collide
  } else {
    shape.swizzle = shape.columns * element_bytes >= 128 ? Swizzle::bytes128 : Swizzle::bytes64;
  }
  return shape;
}

/// The way of `a` or `b` from global memory to a warp's fragments.
template <class T, Side S>
class Feed {
 public:
  Feed(const Operands& in, const Work& work, const Ptr<T>& memory, const WarpPlace& warp)
      : band_(in, S, work),
        shape_(stage_shape(band_.along(), band_.extent(), in.constant("depth"), sizeof(T))),
        memory_(memory),
        warp_extent_(in.constant(S == Side::left ? "warp_rows" : "warp_columns")),
        warp_(S == Side::left ? warp.down : warp.across),
        fragments_{Fragment<T, S>(warp_extent_), Fragment<T, S>(warp_extent_)} {}

  /// Where the stage of that number would start.
  [[nodiscard]] Ptr<T> start_of(const Val<int>& stage) const {
    return memory_ + stage * shape_.elements();
  }
  [[nodiscard]] const Fragment<T, S>& fragment(int step) const { return fragments_[step % 2]; }

  void fill(const Val<int>& stage, const Val<int>& k, int threads) const {
    copy_async(SharedTile(start_of(stage), shape_), band_.from(k), threads);
  }
  void load(const Val<int>& stage, int step) {
    const SharedTile tile(start_of(stage), shape_);
    fragments_[step % 2].load(
        operand_block(tile, band_.along(), warp_extent_, mma_depth<T>, warp_, step), band_.along());
  }

 private:
  Band<T> band_;
  TileShape shape_;
  Ptr<T> memory_;
  int warp_extent_;
  Val<int> warp_;
  std::array<Fragment<T, S>, 2> fragments_;
};

template <class T>
void mma_gemm(const Operands& in) {
  const Tiling tiling = tiling_of(in);
  const int threads = tiling.warps() * warp_size;
  const int stages = in.constant("stages");
  const int depth = in.constant("depth");
  const int steps = depth / mma_depth<T>;
  const Work work = work_of(in, block_index().x);
  const WarpPlace warp = warp_place(tiling);
  const Ptr memory = shared_for_tiles<T>();
  Feed<T, Side::left> a(in, work, memory, warp);
  Feed<T, Side::right> b(in, work, a.start_of(stages), warp);
  Accumulator<float> sums(tiling.warp_rows, tiling.warp_columns);
  Ring ring(stages);

  const auto load = [&](int step) {
    a.load(ring.stage(), step);
    b.load(ring.stage(), step);
  };
  const auto wait_for_stage = [&] {
    wait_for_copies(stages - 2);
    barrier();
  };

  for (int stage = 0; stage + 1 < stages; ++stage) {
    a.fill(stage, stage * depth, threads);
    b.fill(stage, stage * depth, threads);
    commit_copies();
  }
  wait_for_stage();
  load(0);
  for_range(0, work.depth, depth, [&](const Val<int>& k) {
    const Val ahead = k + (stages - 1) * depth;
    for (int step = 0; step < steps; ++step) {
      if (step + 1 == steps) {
        wait_for_stage();
        ring.advance();
      }
      load((step + 1) % steps);
      sums.add_product(a.fragment(step), b.fragment(step));
      // Every warp read the previous stage for the last time before the latest barrier. The copies
      // are spread over the steps, so that fewer addresses are in registers at once.
      if (step == 0) a.fill(ring.previous_stage(), ahead, threads);
      if (step + 1 == steps / 2) {
        b.fill(ring.previous_stage(), ahead, threads);
        commit_copies();
      }
    }
  });
  wait_for_copies();
  barrier();

  TileOutput(in, work).store_by_strips(
      warp, pointer_cast<float>(memory) + warp.number * strip_shape.elements(),
      [&](const SharedTile<float>& strip, int down, int across) {
        sums.store(strip, down, across);
      });
}

}  // namespace

void plan_mma_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling) {
  const auto prepare = [&](Side side) {
    const StoredFactor factor = stored_factor(gemm, side);
    return in_pieces(plan, factor, factor.along);
  };
  const StoredFactor a = prepare(Side::left);
  const StoredFactor b = prepare(Side::right);

  // What runs on sm_80 may not ask `cpu` for Hopper's shared memory. A block also costs 1 KiB.
  const std::size_t limit = plan.device().limits.shared_bytes;
  const auto whole = static_cast<int>(
      is_emulated(plan.device()) ? std::min<std::size_t>(limit, 163 << 10) : limit);
  const int room = (whole + 1024) / tiling.resident - 1024 - tile_alignment;
  const auto size = static_cast<int>(size_of(gemm.type));
  const auto stage_bytes = [&](int depth) {
    return size * (stage_shape(a.along, tiling.rows, depth, size).elements() +
                   stage_shape(b.along, tiling.columns, depth, size).elements());
  };
  const int depth = (least_stages * stage_bytes(128 / size) <= room ? 128 : 64) / size;
  const int stages = std::clamp(room / stage_bytes(depth), least_stages, most_stages);

  const TiledProduct product(plan, gemm, tiling, depth);
  std::vector<Operand> operands = product.operands(a, b);
  operands.push_back({"stages", stages});
  const auto threads = static_cast<std::uint32_t>(tiling.warps() * warp_size);
  const int shared_bytes = stages * stage_bytes(depth) + tile_alignment;
  product.launch({.name = "gemm_mma",
                  .kernel = gemm.type == ElementType::f16    ? mma_gemm<Half>
                            : gemm.type == ElementType::bf16 ? mma_gemm<BFloat16>
                                                             : mma_gemm<float>,
                  .shape = {.grid = plan.grid(product.tiles()),
                            .block = {threads},
                            .shared_bytes = static_cast<std::size_t>(shared_bytes)},
                  .operands = std::move(operands),
                  .options = {.bounds = {.min_blocks = 1}}});
}

}  // namespace heddle::ops
