// GEMM on ordinary cores. A block's tile is cut into warps' tiles, and those into each thread's
// sums, so that a number from shared memory serves many products. Both shared memory and the
// registers of the operands are double: one is filled while the other is multiplied.

#include "heddle/dsl/warp.hpp"
#include "ops/arrays.hpp"
#include "ops/gemm/block_work.hpp"

namespace heddle::ops {
namespace {

constexpr int depth = 8;
constexpr int row_padding = 4;
/// A warp's lanes stand in a rectangle, so its loads are broadcasts of a few adjacent pieces.
constexpr int lanes_down = 4;
constexpr int lanes_across = 8;

/// What one thread needs of `a` or `b`: in each row of the shared tile, pieces that lie a row of
/// lanes apart.
template <class T>
class ThreadOperand {
 public:
  static constexpr int piece = piece_bytes / sizeof(T);

  ThreadOperand(const Band<T>& band, int warp_extent, const Val<int>& warp, int lanes,
                const Val<int>& lane)
      : band_(band),
        shape_{.rows = depth, .columns = band.extent(), .padding = row_padding},
        memory_(shared_array<T>(std::int64_t{2} * shape_.elements())),
        first_(warp * warp_extent + lane * piece),
        lanes_(lanes),
        count_(warp_extent / lanes),
        registers_(std::size_t{2} * count_) {}

  [[nodiscard]] int count() const { return count_; }
  /// Where its number `i` lies in the block's tile.
  [[nodiscard]] Val<int> position(int i) const { return first_ + offset(i); }
  [[nodiscard]] const Var<T>& number(int step, int i) const {
    return registers_[step % 2 * count_ + i];
  }

  [[nodiscard]] StagedTile<T> fetch(const Val<int>& k, int threads) const {
    return band_.stage(k, depth, threads, Along::outer);
  }
  [[nodiscard]] SharedTile<T> tile(const Val<int>& buffer) const {
    return {memory_ + buffer * shape_.elements(), shape_};
  }
  void load(const SharedTile<T>& from, int step) {
    for (int i = 0; i < count_; i += piece) {
      const auto numbers =
          load_vector<piece>(from.block(1, shape_.columns, step, 0).at(0, first_) + offset(i));
      for (int j = 0; j < piece; ++j) registers_[step % 2 * count_ + i + j] = numbers[j];
    }
  }

 private:
  [[nodiscard]] int offset(int i) const { return i / piece * (lanes_ * piece) + i % piece; }

  Band<T> band_;
  TileShape shape_;
  Ptr<T> memory_;
  Val<int> first_;
  int lanes_;
  int count_;
  std::vector<Var<T>> registers_;
};

template <class T>
void warp_tiled_gemm(const Operands& in) {
  const Tiling tiling = tiling_of(in);
  const int threads = tiling.warps() * warp_size;
  const Work work = work_of(in, block_index().x);
  // No warp instruction is used, so that this runs on any device.
  const Val warp = thread_index().x / warp_size;
  const Val lane = thread_index().x % warp_size;
  const int warps_down = tiling.rows / tiling.warp_rows;
  ThreadOperand<T> a({in, Side::left, work}, tiling.warp_rows, warp % Val(warps_down), lanes_down,
                     lane / lanes_across);
  ThreadOperand<T> b({in, Side::right, work}, tiling.warp_columns, warp / Val(warps_down),
                     lanes_across, lane % lanes_across);
  std::vector<Var<T>> sums(static_cast<std::size_t>(a.count()) * b.count());

  const auto multiply = [&](int step) {
    for (int i = 0; i < a.count(); ++i) {
      for (int turn = 0; turn < b.count(); ++turn) {
        const int j = i % 2 == 0 ? turn : b.count() - 1 - turn;  // shares an operand with the last
        Var<T>& sum = sums[i * b.count() + j];
        sum = fma(a.number(step, i), b.number(step, j), sum);
      }
    }
  };
  Var<int> buffer;
  const auto publish = [&](const StagedTile<T>& next_a, const StagedTile<T>& next_b) {
    const SharedTile a_tile = a.tile(buffer);
    const SharedTile b_tile = b.tile(buffer);
    next_a.store(a_tile);
    next_b.store(b_tile);
    barrier();
    a.load(a_tile, 0);
    b.load(b_tile, 0);
  };

  const StagedTile first_a = a.fetch(0, threads);
  publish(first_a, b.fetch(0, threads));
  for_range(0, work.depth, depth, [&](const Val<int>& k) {
    const StagedTile next_a = a.fetch(k + depth, threads);
    const StagedTile next_b = b.fetch(k + depth, threads);
    const SharedTile a_tile = a.tile(buffer);
    const SharedTile b_tile = b.tile(buffer);
    for (int step = 0; step + 1 < depth; ++step) {
      a.load(a_tile, step + 1);
      b.load(b_tile, step + 1);
      multiply(step);
    }
    buffer ^= 1;
    publish(next_a, next_b);
    multiply(depth - 1);
  });

  const TileOutput output(in, work);
  constexpr int piece = ThreadOperand<T>::piece;
  for (int first = 0; first < std::ssize(sums); first += piece) {
    const std::vector<AnyVal> run(sums.begin() + first, sums.begin() + first + piece);
    const Val row = a.position(first / b.count());
    output.store(row, b.position(first % b.count()), run);
  }
}

}  // namespace

std::size_t warp_tiled_shared_bytes(const Tiling& tiling, ElementType type) {
  return size_of(type) * 2 * depth * (tiling.rows + tiling.columns + 2 * row_padding);
}

void plan_warp_tiled_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling) {
  const StoredFactor a = stored_factor(gemm, Side::left);
  const StoredFactor b = stored_factor(gemm, Side::right);
  const TiledProduct product(plan, gemm, tiling, depth);
  // To share a processor, a block must do with fewer registers, and only the leanest can.
  const bool is_lean = gemm.type == ElementType::f32 && a.is_in_pieces() && b.is_in_pieces();
  const auto threads = static_cast<std::uint32_t>(tiling.warps() * warp_size);
  product.launch(
      {.name = "gemm_warp_tiled",
       .kernel = by_precision(gemm.type, warp_tiled_gemm<float>, warp_tiled_gemm<double>),
       .shape = {.grid = plan.grid(product.tiles()), .block = {threads}},
       .operands = product.operands(a, b),
       .options = {
           .bounds = {.min_blocks = static_cast<std::uint32_t>(is_lean ? tiling.resident : 1)}}});
}

}  // namespace heddle::ops
