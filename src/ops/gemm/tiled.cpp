// The variants `tiled` and `blocked`: one kernel, with one result or several in each thread.

#include <fmt/core.h>

#include "ops/arrays.hpp"
#include "ops/gemm/traced.hpp"
#include "ops/gemm/variants.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

/// An index along one of `m`, `n` and `k`.
struct Coordinate {
  std::string_view size;
  Index index;
  int tile;
};

/// Calls `body` where both coordinates are inside the matrices.
template <class Body>
void where_inside(const Operands& in, const Coordinate& row, const Coordinate& column,
                  const Body& body) {
  const auto inside = [&](const Coordinate& at, const auto& then) {
    guarded(is_ragged(in, at.size, at.tile), [&] { return at.index < in.size(at.size); }, then);
  };
  inside(row, [&] { inside(column, body); });
}

/// The block's threads stand in a square, and each has `each` by `each` results that lie a side of
/// that square apart. So neighbouring threads touch neighbouring elements, in every memory.
template <class T>
void tiled_gemm(const Operands& in) {
  const int side = static_cast<int>(in.block().x);
  const int each = in.constant("each");
  const int tile = side * each;
  const Val x = thread_index().x;
  const Val y = thread_index().y;
  const TilePlace place = place_of_tile(in, block_number(), tile, tile);
  const auto row = [&](int i) -> Coordinate {
    return {"m", place.row + cast<int64_t>(y + i * side), tile};
  };
  const auto column = [&](int j) -> Coordinate {
    return {"n", place.column + cast<int64_t>(x + j * side), tile};
  };
  const auto fetch = [&](const TracedMatrix& from, const Coordinate& down,
                         const Coordinate& across) {
    Var<T> element;
    where_inside(in, down, across,
                 [&] { element = from.at(down.index, across.index).load().to<T>(); });
    return Val<T>(element);
  };

  const TracedMatrix a(in, "a", place.batch);
  const TracedMatrix b(in, "b", place.batch);
  const Ptr2D<T> a_tile = shared_array<T>(tile, side, {.name = "a_tile"});
  const Ptr2D<T> b_tile = shared_array<T>(side, tile, {.name = "b_tile"});
  std::vector<Var<T>> sums(static_cast<std::size_t>(each) * each);
  for_range(0, in.size("k"), int64_t{side}, [&](const Index& start) {
    for (int i = 0; i < each; ++i) {
      (a_tile[y] + x)[i * side * side] = fetch(a, row(i), {"k", start + cast<int64_t>(x), side});
      (b_tile[y] + x)[i * side] = fetch(b, {"k", start + cast<int64_t>(y), side}, column(i));
    }
    barrier();
    for (int step = 0; step < side; ++step) {
      std::vector<Val<T>> right;
      right.reserve(each);
      for (int j = 0; j < each; ++j) right.emplace_back((b_tile[step] + x)[j * side]);
      for (int i = 0; i < each; ++i) {
        const Val<T> left = a_tile[y][i * side * side + step];
        for (int j = 0; j < each; ++j) sums[i * each + j] = fma(left, right[j], sums[i * each + j]);
      }
    }
    barrier();
  });

  const GemmOutput output(in, place.batch);
  for (int i = 0; i < each * each; ++i) {
    const Coordinate down = row(i / each);
    const Coordinate across = column(i % each);
    where_inside(in, down, across, [&] { output.store(down.index, across.index, sums[i]); });
  }
}

void plan_tiles(Plan& plan, const Gemm& gemm, std::string name, int side, int each) {
  std::vector<Operand> operands = all_operands(gemm);
  operands.push_back({"each", each});
  const auto threads = static_cast<std::uint32_t>(side);
  plan.launch({.name = std::move(name),
               .kernel = by_precision(gemm.type, tiled_gemm<float>, tiled_gemm<double>),
               .shape = {.grid = plan.grid(tile_count(gemm, side * each, side * each)),
                         .block = {threads, threads}},
               .operands = std::move(operands)});
}

}  // namespace

void plan_tiled_gemm(Plan& plan, const Gemm& gemm) {
  const int64_t side = plan.has("tile") ? plan.integer("tile") : 16;
  if (side < 1 || side > 32) {
    plan.refuse(fmt::format("a tile cannot have a side of {}", side),
                "Give 1 to 32: it has a thread for each element.");
  }
  const DeviceInfo& device = plan.device();
  if (side * side > device.limits.threads_per_block) {
    plan.refuse(fmt::format("a tile of {} needs {} threads in a block, but {} has {}", side,
                            side * side, device.id, device.limits.threads_per_block),
                "Give a smaller tile.", ErrorCode::limit_exceeded);
  }
  plan_tiles(plan, gemm, "gemm_tiled", static_cast<int>(side), 1);
}

void plan_blocked_gemm(Plan& plan, const Gemm& gemm) {
  plan_tiles(plan, gemm, "gemm_blocked", 16, 4);
}

}  // namespace heddle::ops
