// GEMM for a processor. A block has as many threads as a vector has lanes, so a `Var` is one vector
// register, and the threads never need one another's results.
//
// The block walks its tile of `c` in patches that fill the registers, and `k` in slices: a slice of
// a panel of `b` stays in the first cache, and that of the tile's rows of `a` in the second. Where
// it pays, the operands are first packed into panels that are read from end to end.

#include <algorithm>

#include "ops/arrays.hpp"
#include "ops/gemm/traced.hpp"
#include "ops/gemm/variants.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

constexpr int patch_rows = 6;
constexpr int unroll = 8;  // steps of k
constexpr int slice = 256;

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

template <class T>
class CpuGemm {
 public:
  explicit CpuGemm(const Operands& in)
      : in_(in),
        lanes_(in.block().x),
        vectors_(in.constant("vectors")),
        tile_rows_(in.constant("tile_rows")),
        tile_columns_(in.constant("tile_columns")),
        place_(place_of_tile(in, block_number(), tile_rows_, tile_columns_)),
        rows_(extent("m", place_.row, tile_rows_)),
        columns_(extent("n", place_.column, tile_columns_)),
        a_(in, "a", place_.batch),
        b_(in, "b", place_.batch),
        sums_(shared_array<T>(int64_t{tile_rows_} * tile_columns_,
                              {.name = "sums", .alignment = 64}) +
              thread_index().x) {}

  void run() {
    for_range(0, in_.size("k"), slice, [&](const Index& start) {
      for_range(0, columns_, lanes_ * vectors_, [&](const Index& column) {
        for_range(0, rows_, patch_rows,
                  [&](const Index& row) { multiply_patch(row, column, start); });
      });
    });
    const GemmOutput output(in_, place_.batch);
    for_range(0, rows_, [&](const Index& row) {
      const auto store = [&](const Index& column) {
        output.store(place_.row + row, place_.column + column + thread_number(),
                     Val<T>(sums_[row * int64_t{tile_columns_} + column]));
      };
      const Index whole = columns_ / lanes_ * lanes_;
      for_range(0, whole, lanes_, store);
      if (is_ragged(in_, "n", lanes_))
        when(whole + thread_number() < columns_, [&] { store(whole); });
    });
  }

 private:
  [[nodiscard]] Index extent(std::string_view size, const Index& start, int64_t tile) const {
    return is_ragged(in_, size, tile) ? min(in_.size(size) - start, tile) : tile;
  }

  /// A packed matrix has the distance between its panels in place of a stride.
  [[nodiscard]] std::vector<AnyPtr> rows_of_a(const Index& row) const {
    std::vector<AnyPtr> rows;
    rows.reserve(patch_rows);
    const Index first = place_.row + row;
    const AnyPtr panel = a_.data + first * a_.row_stride;
    for (int64_t i = 0; i < patch_rows; ++i) {
      rows.push_back(in_.flag("is_a_packed")           ? panel + i * unroll
                     : is_ragged(in_, "m", patch_rows) ? a_.at(min(first + i, in_.size("m") - 1), 0)
                                                       : panel + i * a_.row_stride);
    }
    return rows;
  }

  void multiply_patch(const Index& row, const Index& column, const Index& start) {
    const std::vector<AnyPtr> left = rows_of_a(row);
    const AnyPtr right = b_.at(0, place_.column + column) + thread_number();
    const Index group_stride = in_.flag("is_a_packed") ? patch_rows : a_.column_stride;
    std::vector<Var<T>> sums(static_cast<std::size_t>(patch_rows) * vectors_);
    const auto add_products = [&](const std::vector<AnyPtr>& from_a, const AnyPtr& from_b,
                                  const Index& step) {
      std::vector<Val<T>> b;
      b.reserve(vectors_);
      for (int j = 0; j < vectors_; ++j)
        b.push_back((from_b + step * b_.row_stride + j * lanes_).load().to<T>());
      for (int i = 0; i < patch_rows; ++i) {
        const Val a = (from_a[i] + step * a_.column_stride).load().to<T>();
        for (int j = 0; j < vectors_; ++j)
          sums[i * vectors_ + j] = fma(a, b[j], sums[i * vectors_ + j]);
      }
    };
    const auto a_from = [&](const Index& group) {
      std::vector<AnyPtr> rows = left;
      const Index offset = group * group_stride;
      for (AnyPtr& each : rows) each = each + offset;
      return rows;
    };

    const Index count = extent("k", start, slice);
    const Index whole = start + count / unroll * unroll;
    for_range(start, whole, unroll, [&](const Index& group) {
      const std::vector<AnyPtr> from_a = a_from(group);
      const AnyPtr from_b = right + group * b_.row_stride;
      for (int64_t step = 0; step < unroll; ++step) add_products(from_a, from_b, step);
    });
    if (is_ragged(in_, "k", unroll)) {
      const std::vector<AnyPtr> from_a = a_from(whole);
      const AnyPtr from_b = right + whole * b_.row_stride;
      for_range(0, count % unroll, [&](const Index& step) { add_products(from_a, from_b, step); });
    }

    const Ptr<T> patch = sums_ + (row * int64_t{tile_columns_} + column);
    const auto offset = [&](int64_t i) {
      return i / vectors_ * tile_columns_ + i % vectors_ * lanes_;
    };
    when(start > 0, [&] {
      for (int i = 0; i < std::ssize(sums); ++i) sums[i] += patch[offset(i)];
    });
    for (int i = 0; i < std::ssize(sums); ++i) patch[offset(i)] = sums[i];
  }

  const Operands& in_;
  int64_t lanes_;
  int vectors_;  // across a patch
  int tile_rows_;
  int tile_columns_;
  TilePlace place_;
  Index rows_, columns_;  // of this tile
  TracedMatrix a_, b_;
  Ptr<T> sums_;
};

template <class T>
void cpu_gemm(const Operands& in) {
  CpuGemm<T>(in).run();
}

/// Scratch memory for a packed operand. One that every product shares is packed once.
Matrix packed_matrix(Plan& plan, const Gemm& gemm, const Matrix& source, Size elements) {
  const bool is_shared = source.batch_stride.value() == 0;
  return {plan.scratch(
              {computed_type(gemm.type), {is_shared ? 1 : gemm.batch.value(), elements.value()}}),
          is_shared ? 0 : elements};
}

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

}  // namespace

void plan_cpu_gemm(Plan& plan, const Gemm& gemm) {
  // A few rows times a large transposed `b`: only the left operand is read well along `k`.
  if (gemm.m.value() <= 32 && gemm.n.value() > 64 &&
      gemm.b.column_stride.value() > gemm.b.row_stride.value())
    return plan_cpu_gemm(plan, transposed(gemm));
  const int bytes = bytes_of(computed_type(gemm.type));
  const int vector_bytes = std::clamp(plan.device().vector_bytes, 32, 64);
  const int lanes = std::max(vector_bytes / bytes, 8);
  const int width = 2 * vector_bytes / bytes;
  const int tile_rows = 96;
  const int tile_columns = 512 / bytes;

  // Packing costs a pass over the operand, which a few uses do not repay.
  Gemm packed = gemm;
  const bool packs_a = gemm.n.value() > 64 || gemm.type != computed_type(gemm.type);
  const bool can_read_b = gemm.b.column_stride.value() == 1 && gemm.n.value() % width == 0;
  if (packs_a) packed.a = plan_pack_a(plan, gemm);
  if (gemm.m.value() > 64 || !can_read_b) packed.b = plan_pack_b(plan, gemm, width);

  std::vector<Operand> operands = all_operands(packed);
  operands.insert(operands.end(), {{"is_a_packed", packs_a},
                                   {"vectors", width / lanes},
                                   {"tile_rows", tile_rows},
                                   {"tile_columns", tile_columns}});
  plan.launch({.name = "gemm_cpu",
               .kernel = by_precision(gemm.type, cpu_gemm<float>, cpu_gemm<double>),
               .shape = {.grid = plan.grid(tile_count(gemm, tile_rows, tile_columns)),
                         .block = {static_cast<std::uint32_t>(lanes)}},
               .operands = std::move(operands),
               .gang_width = lanes});
}

}  // namespace heddle::ops
