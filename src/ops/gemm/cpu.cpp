// GEMM for a processor. A block has as many threads as a vector has lanes, so a `Var` is one vector
// register, and the threads never need one another's results.
//
// The block walks its tile of `c` in patches that fill the registers, and `k` in slices: a slice of
// a panel of `b` stays in the first cache, and that of the tile's rows of `a` in the second. Large
// operands are first packed into panels. For smaller ones there is one launch, in which each block
// reads them where they are, or *stages* its panel of `b` in shared memory.

#include <algorithm>
#include <bit>

#include "ops/arrays.hpp"
#include "ops/gemm/cpu_packing.hpp"
#include "ops/gemm/traced.hpp"
#include "ops/gemm/variants.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

constexpr int slice = 256;
constexpr int most_tile_rows = 96;
constexpr std::size_t most_shared_bytes = 48 << 10;

template <class T>
class CpuGemm {
 public:
  explicit CpuGemm(const Operands& in)
      : in_(in),
        lanes_(in.block().x),
        vectors_(in.constant("vectors")),
        width_(lanes_ * vectors_),
        tile_columns_(in.constant("tile_columns")),
        place_(place_of_tile(in, block_number(), in.size("tile_rows"), tile_columns_)),
        rows_(min(in.size("m") - place_.row, in.size("tile_rows"))),
        columns_(extent("n", place_.column, tile_columns_)),
        a_(in, "a", place_.batch),
        b_(in, "b", place_.batch),
        output_(in, place_.batch),
        sums_(own_part("sums", int64_t{most_tile_rows} * tile_columns_)) {
    if (in.flag("stages_b")) panel_.emplace(own_part("panel", slice * width_));
  }

  void run() {
    if (is_one_slice()) return multiply_slice(0, in_.size("k"));
    for_range(0, in_.size("k"), slice,
              [&](const Index& start) { multiply_slice(start, extent("k", start, slice)); });
  }

 private:
  /// A thread reads only the elements that it has written.
  static Ptr<T> own_part(const char* name, int64_t count) {
    return shared_array<T>(count, {.name = name, .alignment = 64}) + thread_index().x;
  }

  [[nodiscard]] bool is_one_slice() const {
    return in_.known_size("k").value_or(slice + 1) <= slice;
  }

  [[nodiscard]] Index extent(std::string_view size, const Index& start, int64_t tile) const {
    return is_ragged(in_, size, tile) ? min(in_.size(size) - start, tile) : tile;
  }

  void multiply_slice(const Index& start, const Index& depth) {
    for_range(0, columns_, width_, [&](const Index& column) {
      if (panel_) stage(*panel_, place_.column + column, start, depth);
      for_range(0, rows_, patch_rows,
                [&](const Index& row) { multiply_patch(row, column, start, depth); });
    });
  }

  /// With zeros past the last column.
  void stage(const Ptr<T>& panel, const Index& column, const Index& start, const Index& depth) {
    const AnyPtr from = b_.at(start, column + thread_number());
    const auto element = [&](const Index& row, const Index& across) {
      return (from + row * b_.row_stride + across * b_.column_stride).load().to<T>();
    };
    const auto copy_whole = [&] {
      for_range(0, depth, [&](const Index& row) {
        for (int j = 0; j < vectors_; ++j)
          panel[row * width_ + j * lanes_] = element(row, j * lanes_);
      });
    };
    if (!is_ragged(in_, "n", width_)) return copy_whole();
    when(column + width_ <= in_.size("n"), copy_whole).otherwise([&] {
      for_range(0, constant_index(width_), lanes_, [&](const Index& across) {
        const auto fill = [&](const auto& value) {
          for_range(0, depth, [&](const Index& row) { panel[row * width_ + across] = value(row); });
        };
        fill([](const Index&) { return T{0}; });
        when(column + across + thread_number() < in_.size("n"),
             [&] { fill([&](const Index& row) { return element(row, across); }); });
      });
    });
  }

  /// The last patch of an `a` that is not packed overlaps the one before it, so that its rows are
  /// evenly spaced too.
  [[nodiscard]] Index first_row(const Index& wanted) const {
    const bool overlaps =
        !in_.flag("is_a_packed") && !in_.flag("has_few_rows") && is_ragged(in_, "m", patch_rows);
    return overlaps ? min(wanted, in_.size("m") - patch_rows) : wanted;
  }

  [[nodiscard]] std::vector<AnyPtr> rows_of_a(const Index& first) const {
    std::vector<AnyPtr> rows;
    rows.reserve(patch_rows);
    const AnyPtr panel = a_.data + first * a_.row_stride;
    for (int64_t i = 0; i < patch_rows; ++i) {
      rows.push_back(in_.flag("is_a_packed")    ? panel + i * unroll
                     : in_.flag("has_few_rows") ? a_.at(min(first + i, in_.size("m") - 1), 0)
                                                : panel + i * a_.row_stride);
    }
    return rows;
  }

  /// `row` and `column` count from the tile's corner.
  void multiply_patch(const Index& row, const Index& column, const Index& start,
                      const Index& depth) {
    const Index first = first_row(place_.row + row);
    const std::vector<AnyPtr> left = rows_of_a(first);
    const Index group_stride = in_.flag("is_a_packed") ? patch_rows : a_.column_stride;
    const AnyPtr right =
        panel_ ? AnyPtr(*panel_) : b_.at(start, place_.column + column) + thread_number();
    const Index right_stride = panel_ ? width_ : b_.row_stride;
    std::vector<Var<T>> sums(static_cast<std::size_t>(patch_rows) * vectors_);
    // Gives a function that adds the products of one step of the group.
    const auto start_group = [&](const Index& group) {
      std::vector<AnyPtr> from_a = left;
      const Index offset = (start + group) * group_stride;
      for (AnyPtr& each : from_a) each = each + offset;
      return [&, from_a, from_b = right + group * right_stride](const Index& step) {
        std::vector<Val<T>> b;
        b.reserve(vectors_);
        for (int j = 0; j < vectors_; ++j)
          b.push_back((from_b + step * right_stride + j * lanes_).load().to<T>());
        for (int i = 0; i < patch_rows; ++i) {
          const Val a = (from_a[i] + step * a_.column_stride).load().to<T>();
          for (int j = 0; j < vectors_; ++j)
            sums[i * vectors_ + j] = fma(a, b[j], sums[i * vectors_ + j]);
        }
      };
    };

    const Index whole = depth & -int64_t{unroll};
    for_range(0, whole, unroll, [&](const Index& group) {
      const auto add_products = start_group(group);
      for (int64_t step = 0; step < unroll; ++step) add_products(step);
    });
    if (is_ragged(in_, "k", unroll)) for_range(0, depth - whole, start_group(whole));

    if (is_one_slice()) return finish(sums, first, row, column);
    const Ptr<T> patch = sums_ + (row * int64_t{tile_columns_} + column * patch_rows);
    when(start > 0, [&] {
      for (int i = 0; i < std::ssize(sums); ++i) sums[i] += patch[i * lanes_];
    });
    when(start + slice < in_.size("k"), [&] {
      for (int i = 0; i < std::ssize(sums); ++i) patch[i * lanes_] = sums[i];
    }).otherwise([&] { finish(sums, first, row, column); });
  }

  /// Straight from the registers where the whole patch belongs in `c`. Edges and epilogues take a
  /// loop, which keeps the code short.
  void finish(const std::vector<Var<T>>& sums, const Index& first, const Index& row,
              const Index& column) {
    const Index wanted = place_.row + row;
    const Index left = place_.column + column;
    const auto by_loop = [&] {
      // The tile's first patch has been finished, or is this one.
      for (int i = 0; i < std::ssize(sums); ++i) sums_[i * lanes_] = sums[i];
      for_range(wanted, min(wanted + patch_rows, in_.size("m")), [&](const Index& down) {
        for (int j = 0; j < vectors_; ++j) {
          const Index across = left + thread_number() + j * lanes_;
          guarded(
              is_ragged(in_, "n", width_), [&] { return across < in_.size("n"); },
              [&] {
                output_.store(down, across, Val<T>(sums_[(down - first) * width_ + j * lanes_]));
              });
        }
      });
    };
    if (in_.has("epilogue") || in_.known_size("c_column") != 1) return by_loop();
    when((wanted + patch_rows <= in_.size("m")) & (left + width_ <= in_.size("n")), [&] {
      const Index own = left + thread_number();
      const AnyPtr corner = output_.c().at(wanted, own);
      for (int64_t i = 0; i < patch_rows; ++i) {
        const AnyPtr to = corner + i * output_.c().row_stride;
        for (int64_t j = 0; j < vectors_; ++j) {
          (to + j * lanes_)
              .store(output_.finish(wanted + i, own + j * lanes_, Val<T>(sums[i * vectors_ + j])));
        }
      }
    }).otherwise(by_loop);
  }

  const Operands& in_;
  int64_t lanes_;
  int vectors_;    // across a patch
  int64_t width_;  // of a patch, and of a panel of `b`
  int tile_columns_;
  TilePlace place_;
  Index rows_, columns_;  // of this tile
  TracedMatrix a_, b_;
  GemmOutput output_;
  Ptr<T> sums_;  // of the slices so far, patch by patch
  std::optional<Ptr<T>> panel_;
};

template <class T>
void cpu_gemm(const Operands& in) {
  CpuGemm<T>(in).run();
}

/// Tiles of equal height, and as many for each processor, so that all end together. But a tile is
/// never so small that handing it to another thread would cost more than it saves.
Size rows_of_a_tile(const Gemm& gemm, int tile_columns, int processors) {
  constexpr double least_products = 1 << 17;
  const int64_t patches = gemm.m.tiles_of(patch_rows).value();
  const int64_t across = (gemm.batch * gemm.n.tiles_of(tile_columns)).value();
  const double row_products = static_cast<double>(std::min<int64_t>(gemm.n.value(), tile_columns)) *
                              static_cast<double>(gemm.k.value());
  const auto rows_with = [&](int64_t bands) { return (patches + bands - 1) / bands * patch_rows; };
  int64_t bands = gemm.m.tiles_of(most_tile_rows).value();
  while (bands * across < int64_t{8} * processors && bands * across % processors != 0 &&
         rows_with(bands + 1) >= int64_t{4} * patch_rows &&
         static_cast<double>(rows_with(bands + 1)) * row_products >= least_products) {
    ++bands;
  }
  const bool is_fixed = gemm.m.is_fixed() && gemm.n.is_fixed() && gemm.k.is_fixed();
  return (is_fixed ? Size::fixed : Size::variable)(rows_with(bands));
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

  // Packing costs a launch and a pass over the operand. Many uses repay that, if the operand is too
  // large to stay in the second cache.
  constexpr int64_t large_bytes = 512 << 10;
  constexpr int64_t small_bytes = 32 << 10;
  const int64_t k_bytes = gemm.k.value() * bytes;
  const bool packs_a = gemm.type != computed_type(gemm.type) ||
                       (gemm.n.value() > 64 && gemm.m.value() * k_bytes >= large_bytes);
  const bool packs_b = gemm.m.value() > most_tile_rows && gemm.n.value() * k_bytes >= large_bytes;
  // `b` is best read where it is if it is read once, or is as good as staged: small, and with rows
  // at offsets that are constants.
  const Size b_stride = gemm.b.row_stride;
  const bool reads_b = gemm.b.column_stride.value() == 1 && gemm.n.value() % width == 0 &&
                       (gemm.m.value() <= patch_rows ||
                        (b_stride.is_fixed() && b_stride.value() <= small_bytes / k_bytes &&
                         gemm.type == computed_type(gemm.type)));
  const bool stages_b = !packs_b && !reads_b;

  const auto shared_bytes =
      static_cast<int>(std::min(plan.device().limits.shared_bytes, most_shared_bytes));
  const int room = shared_bytes / bytes - (stages_b ? slice * width : 0);
  // Where even the narrowest tile does not fit, the device refuses the kernel.
  const auto tile_columns =
      static_cast<int>(std::bit_floor<unsigned>(std::max(room / most_tile_rows, width)));
  const Size tile_rows = rows_of_a_tile(gemm, tile_columns, plan.device().processors);

  std::vector<Operand> operands = output_operands(gemm);
  add_operands(operands, "a", packs_a ? plan_pack_a(plan, gemm) : gemm.a);
  add_operands(operands, "b", packs_b ? plan_pack_b(plan, gemm, width) : gemm.b);
  operands.insert(operands.end(), {{"is_a_packed", packs_a},
                                   {"has_few_rows", !packs_a && gemm.m.value() < patch_rows},
                                   {"stages_b", stages_b},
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
