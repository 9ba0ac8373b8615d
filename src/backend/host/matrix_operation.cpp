#include "backend/host/matrix_operation.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/host/matrix_product.hpp"

namespace heddle::host {
namespace {

using ptx::Matrix;
using ptx::Modifier;
using ptx::Opcode;

constexpr int rows_of_a_warp = 16;  // in `wgmma`

/// Of 8 by 8 elements of 16 bits.
Tile transposed(const Tile& tile) {
  const auto from = std::bit_cast<std::array<std::array<std::uint16_t, 8>, 8>>(tile);
  std::array<std::array<std::uint16_t, 8>, 8> to{};
  for (std::size_t row = 0; row < 8; ++row) {
    for (std::size_t column = 0; column < 8; ++column) to[row][column] = from[column][row];
  }
  return std::bit_cast<Tile>(to);
}

/// The row and column of the `index`th element that the registers of a fragment hold.
std::pair<int, int> place_of(int index, const ptx::Fragment& fragment, Matrix matrix) {
  const int packed = bits_of(fragment.register_type) / bits_of(fragment.element);
  const int lane = index / packed % warp_size;
  const int reg = index / packed / warp_size;
  if (matrix == Matrix::b) {
    const int tiles_down = fragment.rows / (4 * packed);
    return {(reg % tiles_down * 4 + lane % 4) * packed + index % packed,
            (reg / tiles_down * 8 + lane / 4) % fragment.columns};
  }
  const int tiles_down = fragment.rows / 8;
  const bool is_split = matrix != Matrix::a && packed == 1;
  const int tile = is_split ? reg / 2 : reg;
  const int width = is_split ? 2 : packed;  // of a lane's part of a tile
  const int column = (tile / tiles_down * 4 + lane % 4) * width + (is_split ? reg : index) % width;
  return {tile % tiles_down * 8 + lane / 4, column % fragment.columns};
}

/// How many pieces of a line of `wmma` go together: of C and D, the 8 elements of four lanes.
int pieces_in_a_run(const ptx::Form& form) {
  return matrix_moved_by(form) == Matrix::d ? size_of(form.type()) / 2 : 1;
}

template <std::size_t Size>
void permute(std::span<const std::uint16_t> places, std::byte* tiles, std::byte* pieces,
             bool to_pieces) {
  for (const std::uint16_t place : places) {
    to_pieces ? std::memcpy(pieces + place, tiles, Size) : std::memcpy(tiles, pieces + place, Size);
    tiles += Size;
  }
}

}  // namespace

Matrix matrix_moved_by(const ptx::Form& form) {
  if (form.has(Modifier::matrix_a)) return Matrix::a;
  return form.has(Modifier::matrix_b) ? Matrix::b : Matrix::d;
}

MatrixOperation::MatrixOperation(const ptx::Form& form, WarpgroupOptions options)
    : form_(form),
      options_(options),
      multiplies_(form.opcode() == Opcode::mma || form.opcode() == Opcode::wmma_mma ||
                  form.opcode() == Opcode::wgmma_mma),
      writes_memory_(form.opcode() == Opcode::wmma_store || form.opcode() == Opcode::stmatrix),
      d_(fragment_of(form, matrix_moved_by(form))) {
  if (multiplies_) {
    a_ = fragment_of(form, Matrix::a);
    b_ = fragment_of(form, Matrix::b);
    c_ = fragment_of(form, Matrix::c);
  }
  switch (form.opcode()) {
    case Opcode::ldmatrix:
      tile_sources_.resize(d_.registers);
      for (int i = 0; i < d_.registers; ++i) tile_sources_[i] = {8 * i, form.has(Modifier::trans)};
      [[fallthrough]];
    case Opcode::stmatrix: piece_count_ = 8 * d_.registers; break;
    case Opcode::wmma_load:
    case Opcode::wmma_store: plan_wmma_access(); break;
    case Opcode::wgmma_mma:
      a_.rows = c_.rows = d_.rows = rows_of_a_warp;
      piece_count_ = 2 * (b_.columns + (options.is_a_in_memory ? a_.rows : 0));
      break;
    default: break;
  }
}

/// The first runs of all lines come first, which gives the bank conflicts of `mma`'s layout.
void MatrixOperation::plan_wmma_access() {
  const bool by_rows = form_.has(Modifier::row_major);
  const int size = size_of(d_.element);
  const int line_bytes = (by_rows ? d_.columns : d_.rows) * size;
  const int lines = by_rows ? d_.rows : d_.columns;
  piece_bytes_ = std::min(piece_bytes_, line_bytes);
  piece_count_ = lines * line_bytes / piece_bytes_;
  const int count = d_.registers * warp_size * size_of(d_.register_type) / size;
  const int run_bytes = pieces_in_a_run(form_) * piece_bytes_;
  places_.resize(count);
  for (int i = 0; i < count; ++i) {
    const auto [row, column] = place_of(i, d_, matrix_moved_by(form_));
    const int byte = (by_rows ? column : row) * size;
    const int run = byte / run_bytes * lines + (by_rows ? row : column);
    places_[i] = static_cast<std::uint16_t>(run * run_bytes + byte % run_bytes);
  }
  piece_places_.resize(piece_count_);
  for (int i = 0; i < piece_count_; ++i) {
    const int run = i * piece_bytes_ / run_bytes;
    piece_places_[i] = {run % lines, run / lines * run_bytes + i * piece_bytes_ % run_bytes};
  }
  if (writes_memory_ || piece_bytes_ != 16 || tiles_in_a_register() != 1) return;
  find_tile_sources(false);
  if (tile_sources_.empty() && size == 2) find_tile_sources(true);
}

void MatrixOperation::find_tile_sources(bool is_transposed) {
  constexpr int tile_bytes = sizeof(Tile);
  const int size = size_of(d_.element);
  tile_sources_.resize(d_.registers);
  for (int i = 0; i < std::ssize(places_); ++i) {
    const int byte = i * size % tile_bytes;
    const int start = places_[i - byte / size] / tile_bytes * tile_bytes;
    if (places_[i] != start + (is_transposed ? byte % 16 * 8 + byte / 16 * 2 : byte))
      return tile_sources_.clear();
    tile_sources_[i * size / tile_bytes] = {start / piece_bytes_, is_transposed};
  }
}

const ptx::Fragment& MatrixOperation::fragment(Matrix matrix) const {
  if (matrix <= Matrix::b) return matrix == Matrix::a ? a_ : b_;
  return matrix == Matrix::c ? c_ : d_;
}

/// The pieces are the rows of B's tiles and then of A's, or their columns if they are transposed.
Bits MatrixOperation::address_by_descriptor(int index, const WarpOperands& operands,
                                            std::uint32_t warp) const {
  const bool is_a = index >= 2 * b_.columns;
  const Bits descriptor = operands.rows[is_a ? address_source : stride_source][0];
  const auto field = [&](int first_bit) { return (descriptor >> first_bit & low_bits(14)) * 16; };
  const Bits leading = field(16);
  const Bits stride = field(32);
  const Bits row_bytes = descriptor >> 62 == 0 ? 16 : Bits{256} >> (descriptor >> 62);

  const Bits tile = (index - (is_a ? 2 * b_.columns : 0)) / 8;
  const Bits along_k = is_a ? tile / 2 : tile % 2;
  const Bits across = is_a ? Bits{warp} % 4 * 2 + tile % 2 : tile / 2;
  Bits address = field(0) + index % 8 * row_bytes;
  if (row_bytes == 16) {
    address += across * stride + along_k * leading;
  } else if (is_a ? options_.transposes_a : options_.transposes_b) {
    address += across * 16 % row_bytes + across * 16 / row_bytes * leading + along_k * stride;
  } else {
    address += across * stride + along_k * 16;
  }
  return swizzled(address, row_bytes, descriptor >> 49 & 7);
}

Bits MatrixOperation::address_of_piece(int index, const WarpOperands& operands,
                                       std::uint32_t warp) const {
  if (multiplies_) return address_by_descriptor(index, operands, warp);
  const int lane = index % warp_size;
  const Bits start = operands.rows[address_source][lane];
  if (piece_places_.empty()) return start;
  const Bits line_bytes = operands.rows[stride_source][lane] * size_of(d_.element);
  return start + piece_places_[index].line * line_bytes + piece_places_[index].byte;
}

MatrixOperation::Factors MatrixOperation::arrange_factors(WarpOperands& operands) const {
  const Tile* in = operands.in.data();
  const std::ptrdiff_t width = tiles_in_a_register();
  if (form_.opcode() != Opcode::wgmma_mma)
    return {in, in + a_.registers * width, in + (a_.registers + b_.registers) * width};

  const std::span<Tile> b = std::span(operands.pieces).first(b_.columns / 4);
  const std::span<Tile> a = std::span(operands.pieces).subspan(b.size(), a_.registers);
  if (options_.transposes_a) std::ranges::transform(a, a.begin(), transposed);
  if (options_.transposes_b) std::ranges::transform(b, b.begin(), transposed);
  const Tile* c = options_.is_a_in_memory ? in : in + a_.registers;
  return {options_.is_a_in_memory ? a.data() : in, b.data(),
          operands.rows[accumulate_source][0] != 0 ? c : nullptr};
}

void MatrixOperation::move_elements(WarpOperands& operands) const {
  auto* tiles =
      reinterpret_cast<std::byte*>(writes_memory_ ? operands.in.data() : operands.out.data());
  switch (size_of(d_.element)) {
    case 1: return permute<1>(places_, tiles, operands.piece(0), writes_memory_);
    case 2: return permute<2>(places_, tiles, operands.piece(0), writes_memory_);
    case 4: return permute<4>(places_, tiles, operands.piece(0), writes_memory_);
    default: return permute<8>(places_, tiles, operands.piece(0), writes_memory_);
  }
}

void MatrixOperation::run(WarpOperands& operands) const {
  if (multiplies_)
    return multiply(form_, *this, arrange_factors(operands), options_.negates, operands.out.data());
  if (!places_.empty()) return move_elements(operands);
  const Tile* from =
      form_.opcode() == Opcode::ldmatrix ? operands.pieces.data() : operands.in.data();
  Tile* to = writes_memory_ ? operands.pieces.data() : operands.out.data();
  for (int i = 0; i < d_.registers; ++i)
    to[i] = form_.has(Modifier::trans) ? transposed(from[i]) : from[i];
}

}  // namespace heddle::host
