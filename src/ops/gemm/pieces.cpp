// Asynchronous copies move only aligned pieces. So any other operand is copied once into such
// pieces, which costs one pass over it, and the product then runs the same kernel as any other.

#include "ops/gemm/tiling.hpp"
#include "ops/gemm/traced.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

constexpr int threads = 256;

/// Each thread writes a piece. A block is `width` pieces wide, so that where it transposes, a warp
/// still reads and writes whole sectors.
void copy_to_pieces(const Operands& in) {
  const AnyPtr to = in.array("to");
  const int piece = piece_bytes / static_cast<int>(size_of(to.type()));
  const int width = in.constant("width");
  const TilePlace place = place_of_tile(in, block_number(), threads / width, width * piece);
  const Index row = place.row + cast<int64_t>(thread_index().x / Val(width));
  const Index column = place.column + cast<int64_t>(thread_index().x % Val(width) * piece);
  when((row < in.size("m")) & (column < in.size("n")), [&] {
    const TracedMatrix from(in, "from", place.batch);
    std::vector<AnyVal> elements;
    elements.reserve(piece);
    for (int64_t i = 0; i < piece; ++i) {
      // As bits, so that nothing is converted.
      Var<unsigned> bits;
      when(column + i < in.size("n"), [&] {
        const AnyPtr element = from.at(row, column + i);
        bits = piece == 4 ? Val<unsigned>(element.as<unsigned>()[0])
                          : cast<unsigned>(element.as<std::uint16_t>()[0]);
      });
      elements.emplace_back(bits);
    }
    const AnyPtr first = to + ((place.batch * in.size("m") + row) * in.size("stride") + column);
    (piece == 4 ? AnyPtr(first.as<unsigned>()) : AnyPtr(first.as<std::uint16_t>()))
        .store_vector(elements);
  });
}

}  // namespace

StoredFactor in_pieces(Plan& plan, const StoredFactor& factor, Along along) {
  const bool transposes = along != factor.along;
  if (!transposes && factor.is_in_pieces()) return factor;
  const Matrix from = transposes ? transposed(factor.matrix) : factor.matrix;
  const std::vector<int64_t>& shape = from.array.shape;
  const bool is_batched = from.batch_stride.value() != 0;
  const int piece = piece_bytes / static_cast<int>(size_of(from.array.type));
  const Size batch = Size::variable(is_batched ? shape[0] : 1);
  const Size rows = Size::variable(shape[1]);
  const Size columns = Size::variable(shape[2]);
  const Size stride = columns.tiles_of(piece) * piece;
  Array to = plan.scratch({from.array.type, {batch.value(), rows.value(), stride.value()}});

  const int width = transposes || stride.value() < int64_t{16} * piece ? 4 : 32;
  std::vector<Operand> operands = {{"to", to},       {"m", rows},
                                   {"n", columns},   {"stride", stride},
                                   {"width", width}, {"is_batched", is_batched}};
  add_operands(operands, "from", from);
  const Size blocks = batch * rows.tiles_of(threads / width) * columns.tiles_of(width * piece);
  plan.launch({.name = "gemm_copy_to_pieces",
               .kernel = copy_to_pieces,
               .shape = {.grid = plan.grid(blocks), .block = {threads}},
               .operands = std::move(operands)});
  return {{std::move(to), is_batched ? rows * stride : Size(0), stride, 1}, along};
}

}  // namespace heddle::ops
