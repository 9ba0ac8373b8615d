// A swizzle is linear over bits: the place of a sum without carries is the exclusive or of the
// places of its terms. A block's origin and a position inside it never carry into each other, so
// the constant and the traced parts of a position can be swizzled apart.

#include "dsl/tile.hpp"

#include <fmt/core.h>

#include <bit>

namespace heddle::detail {
namespace {

using ptx::Type;

constexpr int piece_bytes = 16;
/// A swizzle repeats after so many rows.
constexpr int period = 8;
constexpr int max_tile_bytes = 227 << 10;

bool is_power_of_two(int number) { return std::has_single_bit(static_cast<unsigned>(number)); }

int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

void move(TileView& tile, const Index& row, const Index& column) {
  Tracer& tracer = Tracer::at({});
  const int size = ptx::size_of(tile.type);
  const int span = span_of(tile);
  const Index byte = column * size;
  Index flipped(tracer, constant(0));
  Index added = flipped;
  if (span == 0) {
    added = row * (tile.whole.stride() * size) + byte;
  } else {
    const Index start = row % period * span;
    flipped = start ^ (start / 128 * piece_bytes) ^ (byte % span);
    added = row / period * (period * span) + byte / span * (tile.whole.rows * span);
  }
  if (row.value().is_constant() && column.value().is_constant()) {
    tile.flipped ^= flipped.known();
    tile.added += added.known();
  } else {
    tile.traced = ((Index(tracer, tile.traced) ^ flipped) + added).value();
  }
}

}  // namespace

Index Index::apply(std::string_view form, const Index& other) const {
  return {*tracer_, tracer_->compute_once(Type::s32, form, {value_, other.value_})};
}

Index Index::operator+(const Index& other) const {
  if (!other.value_.is_constant())
    return value_.is_constant() ? other + *this : apply("add.s32", other);
  if (value_.is_constant()) return number(known() + other.known());
  return other.known() == 0 ? *this : apply("add.s32", other);
}

Index Index::operator^(const Index& other) const {
  if (!other.value_.is_constant())
    return value_.is_constant() ? other ^ *this : apply("xor.b32", other);
  if (value_.is_constant()) return number(known() ^ other.known());
  return other.known() == 0 ? *this : apply("xor.b32", other);
}

Index Index::operator*(int factor) const {
  if (value_.is_constant()) return number(known() * factor);
  if (factor == 1) return *this;
  return is_power_of_two(factor) ? apply("shl.b32", number(log2_of(factor)))
                                 : apply("mul.lo.s32", number(factor));
}

Index Index::operator/(int divisor) const {
  if (value_.is_constant()) return number(known() / divisor);
  if (divisor == 1) return *this;
  return is_power_of_two(divisor) ? apply("shr.u32", number(log2_of(divisor)))
                                  : apply("div.u32", number(divisor));
}

Index Index::operator%(int divisor) const {
  if (value_.is_constant() || divisor == 1) return number(known() % divisor);
  return is_power_of_two(divisor) ? apply("and.b32", number(divisor - 1))
                                  : apply("rem.u32", number(divisor));
}

Index lane_of(Tracer& tracer) { return {tracer, tracer.special(ptx::Special::laneid)}; }

int span_of(const TileView& tile) { return static_cast<int>(tile.whole.swizzle); }

TileView make_tile(const Pointer& first, Type type, const TileShape& shape, CallSite site) {
  const Tracer& tracer = Tracer::at(site);
  expect_space(tracer, first, ptx::Space::shared, "a shared tile");
  const int most = max_tile_bytes / ptx::size_of(type);
  tracer.check_range(constant(shape.rows), 1, most, "a tile's number of rows");
  tracer.check_range(constant(shape.columns), 1, most / shape.rows, "the length of its rows");
  tracer.check_range(constant(shape.padding), 0, most / shape.rows - shape.columns, "its padding");
  const TileView tile = {first, shape, type, shape.rows, shape.columns};
  const int span = span_of(tile);
  const int bytes = shape.columns * ptx::size_of(type);
  if (span != 0 && (shape.rows % period != 0 || bytes % span != 0 || shape.padding != 0)) {
    tracer.refuse(fmt::format("a tile of {} rows of {} bytes cannot have a swizzle of {} bytes",
                              shape.rows, bytes, span),
                  "Give it a multiple of 8 rows, whole panels, and no padding.");
  }
  return tile;
}

TileView block_of(const TileView& tile, int rows, int columns, const Source& down,
                  const Source& across) {
  Tracer& tracer = Tracer::at(down.site);
  const int span = span_of(tile);
  const auto cuts = [&](int extent, int part, int unit) {
    return part > 0 && extent % part == 0 &&
           (span == 0 || is_power_of_two(part) || part % unit == 0);
  };
  if (!cuts(tile.rows, rows, period) ||
      !cuts(tile.columns, columns, span / ptx::size_of(tile.type))) {
    tracer.refuse(fmt::format("a tile of {}x{} cannot be cut into blocks of {}x{}", tile.rows,
                              tile.columns, rows, columns));
  }
  const std::vector<Value> position = read(tracer, {down, across});
  tracer.check_range(position[0], 0, tile.rows / rows - 1, "a position down this tile");
  tracer.check_range(position[1], 0, tile.columns / columns - 1, "a position across this tile");
  // A variable may change while the block is in use.
  const Index row = Index(tracer, snapshot({position[0], {}})) * rows;
  const Index column = Index(tracer, snapshot({position[1], {}})) * columns;
  TileView block = tile;
  block.rows = rows;
  block.columns = columns;
  move(block, row, column);
  return block;
}

Pointer element_of(const TileView& tile, const Source& row, const Source& column) {
  const TileView element = block_of(tile, 1, 1, row, column);
  Tracer& tracer = Tracer::at({});
  Pointer pointer =
      advance(tile.first, (Index(tracer, element.traced) ^ element.flipped).source(), 1);
  pointer.offset += element.added;
  return pointer;
}

TileView block_at(const TileView& tile, int rows, int columns, int down, int across) {
  return block_of(tile, rows, columns, {constant(down), {}}, {constant(across), {}});
}

Pointer element_at(const TileView& tile, const Index& row, const Index& column) {
  return element_of(tile, row.source(), column.source());
}

Pointer first_of(const TileView& tile) {
  return element_of(tile, {constant(0), {}}, {constant(0), {}});
}

TileView operand_block(const TileView& tile, Along along, int extent, int depth, int outer_step,
                       int depth_step) {
  const bool along_depth = along == Along::depth;
  return block_at(tile, along_depth ? extent : depth, along_depth ? depth : extent,
                  along_depth ? outer_step : depth_step, along_depth ? depth_step : outer_step);
}

void expect_operand(const Tracer& tracer, const TileView& tile, Along along, int extent,
                    int depth) {
  const int rows = along == Along::depth ? extent : depth;
  const int columns = along == Along::depth ? depth : extent;
  if (tile.rows == rows && tile.columns == columns) return;
  tracer.refuse(fmt::format("this operand's tile must be {}x{}, but is {}x{}", rows, columns,
                            tile.rows, tile.columns));
}

void expect_pieces(const Tracer& tracer, const TileView& tile) {
  const int size = ptx::size_of(tile.type);
  if (tile.columns * size % piece_bytes == 0 && tile.whole.stride() * size % piece_bytes == 0)
    return;
  tracer.refuse("this tile's rows and their padding must be multiples of 16 bytes");
}

Pointer aligned_dynamic_shared(CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Index start(tracer, declare_dynamic_shared(site).base);
  const Value end = (start + (tile_alignment - 1)).value();
  return {tracer.compute(Type::u32, "and.b32", {end, constant(-tile_alignment)}), 0,
          ptx::Space::shared};
}

}  // namespace heddle::detail
