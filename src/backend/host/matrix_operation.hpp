#pragma once

// What a warp does in a matrix instruction.
//
// One register of a warp is a *tile* of 8 rows: lanes 4r to 4r + 3 hold row r. A fragment is a grid
// of tiles, down and then across. Those of B are transposed, so their rows are its columns. Those
// of C and D are 8 columns wide, and where an element fills a register they take two: one for the
// even columns, and one for the odd.

#include <array>
#include <span>
#include <vector>

#include "backend/host/meaning_warp.hpp"
#include "ptx/fragments.hpp"

namespace heddle::host {

/// A 64-bit register takes two.
using Tile = std::array<std::uint32_t, warp_size>;

/// The sources of a matrix step: three that are no fragments, the mask of members, and then the
/// fragments in the instruction's order.
enum MatrixSource : std::uint8_t {
  address_source = 0,  ///< or the descriptor of A
  stride_source = 1,   ///< or the descriptor of B
  accumulate_source = 2,
  first_fragment_source = 4,
};

/// What a warp's step reads and writes, apart from memory itself.
struct WarpOperands {
  static constexpr std::size_t most_rows = 10;

  alignas(64) std::array<std::array<Bits, warp_size>, most_rows> rows;  ///< by source, then lane
  std::array<Tile, 132> in;
  std::array<Tile, 128> out;
  std::array<Tile, 68> pieces;  ///< of memory, one after another

  [[nodiscard]] std::byte* piece(int offset) {
    return reinterpret_cast<std::byte*>(pieces.data()) + offset;
  }
};

/// The immediate operands of `wgmma`.
struct WarpgroupOptions {
  bool is_a_in_memory = false;
  bool transposes_a = false;
  bool transposes_b = false;
  bool negates = false;
};

/// A loaded tile that is eight pieces in a row.
struct TileSource {
  int first_piece;     ///< a multiple of 8
  bool is_transposed;  ///< the pieces are its columns, of 16-bit elements
};

/// Where a piece of `wmma` is in its matrix.
struct PiecePlace {
  int line;
  int byte;
};

/// An instruction reads its pieces of memory, runs, and then writes them.
class MatrixOperation {
 public:
  struct Factors {
    const Tile* a;
    const Tile* b;
    const Tile* c;  ///< null where nothing is added
  };

  explicit MatrixOperation(const ptx::Form& form, WarpgroupOptions options = {});

  [[nodiscard]] bool multiplies() const { return multiplies_; }
  [[nodiscard]] bool writes_memory() const { return writes_memory_; }
  [[nodiscard]] int piece_count() const { return piece_count_; }
  [[nodiscard]] int piece_bytes() const { return piece_bytes_; }
  /// Of each register of its fragments: 1 or 2.
  [[nodiscard]] int tiles_in_a_register() const {
    return d_.register_type == ptx::Type::f64 ? 2 : 1;
  }
  /// The warp's share of the matrix.
  [[nodiscard]] const ptx::Fragment& fragment(ptx::Matrix matrix) const;

  /// For each register of a load, where all are such tiles and are transposed alike. Else none.
  [[nodiscard]] std::span<const TileSource> tile_sources() const { return tile_sources_; }
  [[nodiscard]] PiecePlace place_of_piece(int index) const { return piece_places_[index]; }

  /// `warp` is its number in the block. The piece belongs to lane `index % 32`.
  [[nodiscard]] Bits address_of_piece(int index, const WarpOperands& operands,
                                      std::uint32_t warp) const;
  /// Of a product. It transposes the pieces that need it, so it is called once.
  [[nodiscard]] Factors arrange_factors(WarpOperands& operands) const;
  void run(WarpOperands& operands) const;

 private:
  void plan_wmma_access();
  void find_tile_sources(bool is_transposed);
  [[nodiscard]] Bits address_by_descriptor(int index, const WarpOperands& operands,
                                           std::uint32_t warp) const;
  void move_elements(WarpOperands& operands) const;

  ptx::Form form_;
  WarpgroupOptions options_;
  bool multiplies_;
  bool writes_memory_;
  ptx::Fragment a_;
  ptx::Fragment b_;
  ptx::Fragment c_;
  ptx::Fragment d_;  // also whichever is loaded or stored
  int piece_count_ = 0;
  int piece_bytes_ = 16;
  std::vector<TileSource> tile_sources_;
  // Of `wmma`'s matrix in memory.
  std::vector<PiecePlace> piece_places_;
  std::vector<std::uint16_t> places_;  // of each of its elements among the pieces, in tile order
};

/// Which one a load or a store moves. C counts as D.
[[nodiscard]] ptx::Matrix matrix_moved_by(const ptx::Form& form);

/// Writes one lane's value to a register that starts at `tiles` and takes `count` of them.
inline void set_lane(Tile* tiles, int count, int lane, Bits value) {
  for (int half = 0; half < count; ++half) {
    const int word = lane * count + half;
    tiles[word / warp_size][word % warp_size] = static_cast<std::uint32_t>(value >> (32 * half));
  }
}

[[nodiscard]] inline Bits get_lane(const Tile* tiles, int count, int lane) {
  if (count == 1) return (*tiles)[lane];
  const Tile& tile = tiles[lane / 16];
  const int word = lane % 16 * 2;
  return Bits{tile[word + 1]} << 32 | tile[word];
}

/// Where a byte goes in shared memory whose rows have `row_bytes`: 16, which leaves it, to 128.
/// The pattern starts `first_line` times 128 bytes after a multiple of 1,024.
[[nodiscard]] constexpr Bits swizzled(Bits address, Bits row_bytes, Bits first_line = 0) {
  return address ^ (((address >> 7) - first_line) << 4 & (row_bytes - 16));
}

}  // namespace heddle::host
