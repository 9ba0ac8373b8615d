#include "ops/gemm/cpu_packing.hpp"

#include "ops/arrays.hpp"
#include "ops/gemm/traced.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

/// Into [batch][panel][k / unroll][patch_rows][unroll]. A block of `unroll` threads takes a panel.
/// Rows past the end repeat the last, and their results are dropped.
void pack_a(const Operands& in) {
  const Index k = in.size("k");
  const Index panels = tiles_of(in.size("m"), patch_rows);
  const TracedMatrix a(in, "a", block_number() / panels);
  const Index first_row = block_number() % panels * patch_rows;
  const AnyPtr panel =
      in.array("packed") + block_number() * tiles_of(k, unroll) * (unroll * patch_rows);
  std::vector<AnyPtr> rows;
  rows.reserve(patch_rows);
  for (int64_t i = 0; i < patch_rows; ++i)
    rows.push_back(a.at(min(first_row + i, in.size("m") - 1), thread_number()));
  const auto copy_group = [&](const Index& start) {
    const AnyPtr to = panel + (start * patch_rows + thread_number());
    for (int i = 0; i < patch_rows; ++i)
      (to + i * unroll).store((rows[i] + start * a.column_stride).load());
  };
  const Index whole = k / unroll * unroll;
  for_range(0, whole, unroll, copy_group);
  if (is_ragged(in, "k", unroll)) when(whole + thread_number() < k, [&] { copy_group(whole); });
}

constexpr int packed_rows = 16;

/// Into [batch][panel][k][threads], with zeros past the last column. A block takes `packed_rows`.
template <class T>
void pack_b(const Operands& in) {
  const int64_t width = in.block().x;
  const Index k = in.size("k");
  const Index bands = tiles_of(k, packed_rows);
  const Index batch = block_number() / bands;
  const Index first = block_number() % bands * packed_rows;
  const Index panels = tiles_of(in.size("n"), width);
  const TracedMatrix b(in, "b", batch);
  for_range(0, panels, [&](const Index& panel) {
    const Index column = panel * width + thread_number();
    const Ptr<T> to =
        in.array("packed").as<T>() + ((batch * panels + panel) * k * width + thread_number());
    const Index end = min(first + packed_rows, k);
    const auto copy_rows = [&] {
      for_range(first, end,
                [&](const Index& row) { to[row * width] = b.at(row, column).load().to<T>(); });
    };
    if (!is_ragged(in, "n", width)) return copy_rows();
    when(column < in.size("n"), copy_rows).otherwise([&] {
      for_range(first, end, [&](const Index& row) { to[row * width] = T{0}; });
    });
  });
}

/// Scratch memory for a packed operand. One that every product shares is packed once.
Matrix packed_matrix(Plan& plan, const Gemm& gemm, const Matrix& source, Size elements) {
  const bool is_shared = source.batch_stride.value() == 0;
  return {plan.scratch(
              {computed_type(gemm.type), {is_shared ? 1 : gemm.batch.value(), elements.value()}}),
          is_shared ? 0 : elements};
}

}  // namespace

Matrix plan_pack_a(Plan& plan, const Gemm& gemm) {
  const Size panels = gemm.m.tiles_of(patch_rows);
  const Size row_length = gemm.k.tiles_of(unroll) * unroll;
  Matrix packed = packed_matrix(plan, gemm, gemm.a, panels * patch_rows * row_length);
  std::vector<Operand> operands{{"packed", packed.array}, {"m", gemm.m}, {"k", gemm.k}};
  add_operands(operands, "a", gemm.a);
  plan.launch({.name = "gemm_pack_a",
               .kernel = pack_a,
               .shape = {.grid = plan.grid(Size::variable(packed.array.shape[0]) * panels),
                         .block = {unroll}},
               .operands = std::move(operands),
               .gang_width = unroll});
  packed.row_stride = row_length;
  packed.column_stride = 1;
  return packed;
}

Matrix plan_pack_b(Plan& plan, const Gemm& gemm, int width) {
  Matrix packed = packed_matrix(plan, gemm, gemm.b, gemm.n.tiles_of(width) * width * gemm.k);
  std::vector<Operand> operands{{"packed", packed.array}, {"n", gemm.n}, {"k", gemm.k}};
  add_operands(operands, "b", gemm.b);
  const Size blocks = Size::variable(packed.array.shape[0]) * gemm.k.tiles_of(packed_rows);
  plan.launch({.name = "gemm_pack_b",
               .kernel = by_precision(gemm.type, pack_b<float>, pack_b<double>),
               .shape = {.grid = plan.grid(blocks), .block = {static_cast<std::uint32_t>(width)}},
               .operands = std::move(operands),
               .gang_width = width});
  packed.row_stride = width;
  packed.column_stride = gemm.k;
  return packed;
}

}  // namespace heddle::ops
