// `ldmatrix`, and each `wmma.load` whose tiles are eight pieces of memory, as rows or as columns.

#include <fmt/format.h>

#include "backend/cpu/confine.hpp"

namespace heddle::cpu {
namespace {

using host::TileSource;
using host::warp_size;

constexpr std::int64_t tile_bytes = sizeof(host::Tile);
constexpr std::int64_t pointer_bytes = sizeof(void*);
const IrType words = IrType::integer(32, warp_size);

/// From the pointers to its eight pieces.
void write_tile(IrWriter& ir, const Ir& pointers, const Ir& to, bool is_transposed) {
  const auto two_pieces = [&](int first, int second) {
    const auto piece = [&](int index) {
      return ir.load({ir.load({ir.offset(pointers, index * pointer_bytes), IrType::pointer()}),
                      IrType::integer(16, 8)});
    };
    return ir.concatenate({piece(first), piece(second)});
  };
  std::vector<Ir> pairs(4);  // of rows
  for (int i = 0; i < 4; ++i)
    pairs[i] = is_transposed ? two_pieces(i, i + 4) : two_pieces(2 * i, 2 * i + 1);
  if (is_transposed) {
    pairs = interleave(ir, std::move(pairs), 8);
    for (Ir& halves : pairs) {
      halves = ir.shuffle(ir.as(halves, IrType::integer(64, 4)), 4,
                          [](int place) { return place % 2 * 2 + place / 2; });
    }
  }
  for (int i = 0; i < 4; ++i)
    ir.store({ir.offset(to, i * tile_bytes / 4), pairs[i].type}, pairs[i]);
}

/// Of the 32 pieces from `first` on. Where there are fewer, they are repeated.
Ir addresses_of_pieces(Emission& out, const Operation& operation, IrType type, int first) {
  IrWriter& ir = out.ir;
  const host::MatrixOperation& matrix = *operation.step->matrix;
  const auto piece = [&](int lane) { return (first + lane) % matrix.piece_count(); };
  const auto of_owners = [&](const Ir& vector) {
    return ir.shuffle(vector, warp_size, [&](int lane) { return piece(lane) % warp_size; });
  };
  Ir start = of_owners(out.values.vector(operation.sources[host::address_source], type));
  if (operation.step->form.opcode() == ptx::Opcode::ldmatrix) return start;

  const int size = size_of(matrix.fragment(ptx::Matrix::d).element);
  const Ir stride = ir.resize(
      of_owners(out.values.vector(operation.sources[host::stride_source], words.element())),
      type.bits);
  const Ir lines = IrWriter::series(
      start.type, [&](int lane) { return matrix.place_of_piece(piece(lane)).line * size; });
  const Ir bytes = IrWriter::series(
      start.type, [&](int lane) { return matrix.place_of_piece(piece(lane)).byte; });
  return ir.binary("add", start, ir.binary("add", ir.binary("mul", stride, lines), bytes));
}

}  // namespace

void emit_matrix_load(Emission& out, const Operation& operation) {
  IrWriter& ir = out.ir;
  const host::MatrixOperation& matrix = *operation.step->matrix;
  const std::span<const TileSource> tiles = matrix.tile_sources();
  const Ir operands = ir.offset(out.services, offsetof(Services, operands));
  const Ir pointers = ir.offset(operands, offsetof(host::WarpOperands, rows));
  const Ir results = ir.offset(operands, offsetof(host::WarpOperands, out));

  Confinement confinement(out, operation);
  for (int first = 0; first < matrix.piece_count(); first += warp_size) {
    const Ir each = confinement.pointers(
        addresses_of_pieces(out, operation, confinement.address_type(), first));
    ir.store({ir.offset(pointers, first * pointer_bytes), each.type, Memory::frame}, each);
  }

  // `wmma` holds some tiles twice.
  const int distinct = matrix.piece_count() / 8;
  const bool is_transposed = tiles[0].is_transposed;
  ir.call_own(fmt::format("load.{}.{}", distinct, is_transposed ? "columns" : "rows"),
              {pointers, results}, [&](IrWriter& own) {
                for (int i = 0; i < distinct; ++i) {
                  write_tile(own, own.offset({IrType::pointer(), "%p0"}, 8 * pointer_bytes * i),
                             own.offset({IrType::pointer(), "%p1"}, i * tile_bytes), is_transposed);
                }
              });
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Ir place = ir.offset(results, tiles[i].first_piece / 8 * tile_bytes);
    out.values.define(operation.results[i], {.vector = ir.load({place, words, Memory::frame})});
  }
}

}  // namespace heddle::cpu
