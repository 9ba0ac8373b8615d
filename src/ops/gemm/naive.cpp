#include "ops/arrays.hpp"
#include "ops/gemm/traced.hpp"
#include "ops/gemm/variants.hpp"

namespace heddle::ops {
namespace {

constexpr int rows = 8;
constexpr int columns = 32;

template <class T>
void naive_gemm(const Operands& in) {
  const TilePlace tile = place_of_tile(in, block_number(), rows, columns);
  const Index row = tile.row + cast<std::int64_t>(thread_index().y);
  const Index column = tile.column + thread_number();
  if (is_ragged(in, "m", rows)) when(row >= in.size("m"), [] { exit_thread(); });
  if (is_ragged(in, "n", columns)) when(column >= in.size("n"), [] { exit_thread(); });

  const TracedMatrix a(in, "a", tile.batch);
  const TracedMatrix b(in, "b", tile.batch);
  Var<T> sum;
  for_range(0, in.size("k"), [&](const Index& i) {
    const Val left = a.at(row, i).load().to<T>();
    sum = fma(left, b.at(i, column).load().to<T>(), sum);
  });
  GemmOutput(in, tile.batch).store(row, column, sum);
}

}  // namespace

void plan_naive_gemm(Plan& plan, const Gemm& gemm) {
  plan.launch(
      {.name = "gemm_naive",
       .kernel = by_precision(gemm.type, naive_gemm<float>, naive_gemm<double>),
       .shape = {.grid = plan.grid(tile_count(gemm, rows, columns)), .block = {columns, rows}},
       .operands = all_operands(gemm)});
}

}  // namespace heddle::ops
