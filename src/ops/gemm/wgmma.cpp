// GEMM on sm_90a. Each processor keeps one block, which takes tile after tile. In it one thread,
// the producer, fills a pipeline by bulk copies, while two warpgroups multiply what has come. The
// producer runs ahead into the next tile as they write the last one. The blocks of a cluster have
// the same columns, so each fetches only a share of `b`, for all of them.

#include <fmt/core.h>

#include <algorithm>

#include "heddle/dsl/cluster.hpp"
#include "heddle/dsl/pipeline.hpp"
#include "heddle/dsl/warp.hpp"
#include "heddle/dsl/warpgroup.hpp"
#include "ops/gemm/block_work.hpp"

namespace heddle::ops {
namespace {

constexpr int consumer_warps = 8;
constexpr int threads = consumer_warps * warp_size + warpgroup_size;
// Together these are the 168 that each of the block's threads starts with.
constexpr int consumer_registers = 232;
constexpr int producer_registers = 40;

constexpr Swizzle swizzle = Swizzle::bytes128;
/// Of a panel's rows, and so of a stage's depth.
constexpr int row_bytes = 128;
constexpr int ring_bytes = 192 << 10;
/// What a warp stores at once by a bulk copy. It has room for two of those, or for a strip.
constexpr TileShape result_shape = {16, 64, swizzle};
constexpr int result_bytes = 2 * result_shape.elements() * 2;

/// The stages of `a` or `b`.
template <class T>
struct Stages {
  static constexpr int depth = row_bytes / sizeof(T);

  Stages(const Operands& in, const std::string& name, int tile_extent, const Ptr<T>& first)
      : tensor(next_parameter<MappedTensor>(name + "_map")),
        along(along_of(in, name)),
        is_batched(in.known_size(name + "_batch") != 0),
        extent(tile_extent),
        memory(first) {}

  /// One of so many equal shares of a stage's outer axis.
  [[nodiscard]] SharedTile<T> share(const Val<int>& stage, int shares,
                                    const Val<int>& which) const {
    TileShape shape = operand_shape(along, extent, depth);
    shape.swizzle = swizzle;
    const SharedTile tile(memory + stage * shape.elements(), shape);
    return operand_block(tile, along, extent / shares, depth, which, 0);
  }

  void fetch(const SharedTile<T>& to, const Work& work, const Val<int>& outer, const Val<int>& k,
             const MemoryBarrier& barrier, const BulkOptions& options) const {
    const bool by_rows = along == Along::depth;
    load_tile(to, tensor,
              {is_batched ? work.batch : Val(0), by_rows ? outer : k, by_rows ? k : outer}, barrier,
              options);
  }

  MappedTensor tensor;
  Along along;
  bool is_batched;
  int extent;
  Ptr<T> memory;
};

template <class T>
class WgmmaGemm {
 public:
  static void trace(const Operands& in) { WgmmaGemm(in).run(); }

 private:
  static constexpr int depth = Stages<T>::depth;

  explicit WgmmaGemm(const Operands& in)
      : in_(in),
        tiling_(tiling_of(in)),
        stage_bytes_((tiling_.rows + tiling_.columns) * row_bytes),
        stages_(ring_bytes / stage_bytes_),
        rank_(tiling_.cluster > 1 ? cluster_rank() : Val(0)),
        a_(in, "a", tiling_.rows, shared_for_tiles<T>()),
        b_(in, "b", tiling_.columns, a_.memory + stages_ * tiling_.rows * depth),
        pipeline_(
            {.stages = stages_, .consumer_warps = consumer_warps, .blocks = tiling_.cluster}) {
    if (in.has("c_map")) c_.emplace(next_parameter<MappedTensor>("c_map"));
  }

  void run() {
    const WarpPlace warp = warp_place(tiling_);
    when(warp.number >= consumer_warps, [&] {
      lower_register_limit(producer_registers);
      when(warp.number == consumer_warps, [&] { when(elect_one(), [&] { produce(); }); });
    }).otherwise([&] {
      raise_register_limit(consumer_registers);
      for_each_tile([&](const Work& work) { consume(work, warp); });
      if (c_) when(lane_index() == 0, [] { wait_for_stores(); });
    });
  }

  void for_each_tile(const std::function<void(const Work&)>& body) const {
    const Val cluster = tiling_.cluster;
    for_range(block_index().x / cluster, cast<int>(in_.size("tiles")), grid_size().x / cluster,
              [&](const Val<int>& number) { body(work_of(in_, number, rank_)); });
  }

  void produce() {
    a_.tensor.prefetch();
    b_.tensor.prefetch();
    const int blocks = tiling_.cluster;
    const BulkOptions to_all = blocks > 1 ? BulkOptions{(1u << blocks) - 1} : BulkOptions{};
    for_each_tile([&](const Work& work) {
      const Val column = work.column + rank_ * (tiling_.columns / blocks);
      for_range(work.start, work.start + work.depth, depth, [&](const Val<int>& k) {
        const MemoryBarrier filled = pipeline_.acquire(stage_bytes_);
        a_.fetch(a_.share(pipeline_.stage(), 1, 0), work, work.row, k, filled, {});
        b_.fetch(b_.share(pipeline_.stage(), blocks, rank_), work, column, k, filled, to_all);
        pipeline_.advance();
      });
    });
    pipeline_.drain();
  }

  void consume(const Work& work, const WarpPlace& warp) {
    constexpr int warps_in_group = warpgroup_size / warp_size;
    const Val group = warp.number / warps_in_group;
    Accumulator<float> sums(tiling_.warp_rows, tiling_.columns);
    for_range(0, work.depth, depth, [&](const Val<int>& k) {
      const Val stage = pipeline_.stage();
      const SharedTile left = a_.share(stage, consumer_warps / warps_in_group, group);
      const SharedTile right = b_.share(stage, 1, 0);
      pipeline_.wait();
      wgmma::fence();
      wgmma::add_product(sums, left, a_.along, right, b_.along);
      wgmma::commit();
      wgmma::wait(1);  // this turn's products stay in flight
      when(k > 0, [&] { pipeline_.release_previous(); });
      pipeline_.advance();
    });
    wgmma::wait();
    pipeline_.release_previous();

    const Ptr memory =
        pointer_cast<std::uint8_t>(a_.memory) + ring_bytes + warp.number * result_bytes;
    if constexpr (sizeof(T) == 2) {
      if (c_) return store_in_bulk(*c_, sums, work, warp, pointer_cast<T>(memory));
    }
    TileOutput(in_, work).store_by_strips(warp, pointer_cast<float>(memory),
                                          [&](const SharedTile<float>& strip, int down,
                                              int across) { sums.store(strip, down, across); });
  }

  /// The last copies go on while the warp starts its next tile.
  void store_in_bulk(const MappedTensor& c, Accumulator<float>& sums, const Work& work,
                     const WarpPlace& warp, const Ptr<T>& memory) const {
    const TileOutput output(in_, work);
    const Val top = warp.number * result_shape.rows;
    sums.update([&](const Val<float>& sum, const Val<int>& row, const Val<int>& column) {
      return output.finish(top + row, column, sum);
    });
    const Val is_leader = lane_index() == 0;
    const int panels = tiling_.columns / result_shape.columns;
    for (int panel = 0; panel < panels; ++panel) {
      const SharedTile results(memory + panel % 2 * result_shape.elements(), result_shape);
      when(is_leader, [&] { wait_for_store_sources(panels > 1 ? 1 : 0); });
      warp_barrier();
      sums.store(results, 0, panel);
      fence_async_proxy();
      warp_barrier();
      when(is_leader, [&] {
        store_tile(c, {work.matrix, work.row + top, work.column + panel * result_shape.columns},
                   results);
        commit_stores();
      });
    }
  }

  const Operands& in_;
  Tiling tiling_;
  int stage_bytes_;
  int stages_;
  Val<int> rank_;
  Stages<T> a_;
  Stages<T> b_;
  Pipeline pipeline_;
  std::optional<MappedTensor> c_;
};

/// With a box of so many rows of a panel.
Derived map_of(const Matrix& matrix, int rows) {
  Array array = matrix.array;
  if (matrix.batch_stride.value() == 0) array.shape[0] = 1;
  std::string summary =
      fmt::format("a tensor map with a box of [1, {}, {}] and a swizzle of {} bytes{}", rows,
                  row_bytes / size_of(array.type), row_bytes,
                  array.type == ElementType::f32 ? ", rounded to tf32" : "");
  return {std::move(array),
          [rows](const AnyView& view) -> Argument {
            return TensorMap(
                view, {1, rows, row_bytes / size_of(view.type())},
                {.swizzle = swizzle, .round_to_tf32 = view.type() == ElementType::f32});
          },
          std::move(summary)};
}

}  // namespace

void plan_wgmma_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling) {
  const auto size = static_cast<int>(size_of(gemm.type));
  const int depth = row_bytes / size;
  const auto prepare = [&](Side side) {
    const StoredFactor factor = stored_factor(gemm, side);
    return in_pieces(plan, factor, size == 2 ? factor.along : Along::depth);
  };
  const StoredFactor a = prepare(Side::left);
  const StoredFactor b = prepare(Side::right);
  const TiledProduct product(plan, gemm, tiling, depth);
  const Gemm& written = product.written();

  std::vector<Operand> operands = product.operands(a, b);
  operands.push_back({"tiles", product.tiles()});
  operands.push_back({"a_map", map_of(a.matrix, a.along == Along::depth ? tiling.rows : depth)});
  operands.push_back(
      {"b_map",
       map_of(b.matrix, b.along == Along::depth ? tiling.columns / tiling.cluster : depth)});
  if (size_of(written.c.array.type) == 2 && written.beta.value == 0 &&
      is_in_runs(written.c, piece_bytes / 2)) {
    operands.push_back({"c_map", map_of(written.c, result_shape.rows)});
  }
  const auto cluster = static_cast<std::uint32_t>(tiling.cluster);
  const auto resident =
      static_cast<std::uint32_t>(std::max(plan.device().processors / tiling.cluster, 1));
  product.launch(
      {.name = "gemm_wgmma",
       .kernel = gemm.type == ElementType::f16    ? WgmmaGemm<Half>::trace
                 : gemm.type == ElementType::bf16 ? WgmmaGemm<BFloat16>::trace
                                                  : WgmmaGemm<float>::trace,
       .shape = {.grid = {std::min(plan.grid(product.tiles()).x, resident) * cluster},
                 .block = {threads},
                 .shared_bytes = ring_bytes + consumer_warps * result_bytes + tile_alignment,
                 .cluster = {cluster}},
       .operands = std::move(operands),
       .options = {.bounds = {.min_blocks = 1, .required_cluster = Dim3{cluster}},
                   .target = ptx::Target{90, 'a'}}});
}

}  // namespace heddle::ops
