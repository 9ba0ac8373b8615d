// Of each 8×8 part of the sums, lane `4 * r + c` holds columns `2 * c` and `2 * c + 1` of row `r`.
// A block of 16×8 is the upper part and then the lower, and blocks lie in row-major order.
//
// An operand has four words for each 16 of its extent. Each word is a quarter: half of those, by
// half of the depth.

#include <fmt/core.h>

#include "dsl/tile.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

constexpr int max_extent = 256;

void check_extent(const Tracer& tracer, int extent, int unit, std::string_view what) {
  if (extent >= unit && extent <= max_extent && extent % unit == 0) return;
  tracer.refuse(fmt::format("{} must be a multiple of {} up to {}, but is {}", what, unit,
                            max_extent, extent));
}

/// Which half of the extent and of the depth a word has. `mma` takes two successive words of the
/// right operand, for 8 of its columns.
template <class Word>
std::pair<Word, Word> halves_of(Side side, const Word& word) {
  if (side == Side::left) return {word % 2, word / 2};
  return {word / 2, word % 2};
}

void load_by_rows(Tracer& tracer, std::span<Value> words, Side side, const TileView& block,
                  Along along, int depth) {
  const Index lane = lane_of(tracer);
  const auto [outer, deep] = halves_of(side, lane / 8);
  const Pointer row = along == Along::depth
                          ? element_at(block, outer * 8 + lane % 8, deep * (depth / 2))
                          : element_at(block, deep * 8 + lane % 8, outer * 8);
  load_matrices(row, along == Along::outer, words, {});
}

/// `ldmatrix` transposes only 16-bit elements.
void load_floats_across(Tracer& tracer, std::span<Value> words, Side side, const TileView& block) {
  const Index lane = lane_of(tracer);
  for (int word = 0; word < 4; ++word) {
    const auto [outer, deep] = halves_of(side, word);
    const Pointer place = element_at(block_at(block, 4, 8, deep, outer), lane % 4, lane / 4);
    tracer.copy(words[word], load_from(tracer, place, Type::u32));
  }
}

std::span<const Value> block_of_sums(const RegisterMatrix& sums, int down, int across) {
  const int first = (down * (sums.columns / 8) + across) * 4;
  return std::span(sums.registers).subspan(first, 4);
}

void store_pairs(Tracer& tracer, std::span<const Value> sums, const TileView& block) {
  const Index lane = lane_of(tracer);
  for (int half = 0; half < 2; ++half) {
    const auto pair = sums.subspan(half == 0 ? 0 : 2, 2);
    store_values(element_at(block_at(block, 8, 8, half, 0), lane / 4, lane % 4 * 2),
                 std::array{Source{pair[0], {}}, Source{pair[1], {}}});
  }
}

/// One or two blocks of sums, side by side.
void store_rounded(Tracer& tracer, std::span<const Value> sums, const TileView& block) {
  const std::string form = fmt::format("cvt.rn.{}x2.f32", ptx::name_of(block.type));
  std::vector<Value> words(sums.size() / 2);
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = tracer.compute(Type::u32, form, {sums[2 * i + 1], sums[2 * i]});
  }
  const Index lane = lane_of(tracer);
  store_matrices(element_at(block, lane % 16, lane / 16 * 8 % block.columns), false, words, {});
}

}  // namespace

RegisterMatrix make_fragment(int extent, int depth, CallSite site) {
  check_extent(Tracer::at(site), extent, 16, "a fragment's extent");
  RegisterMatrix fragment = {extent, depth, std::vector<Value>(extent / 4)};
  for (Value& word : fragment.registers) word = make_variable({Value{Type::u32}, site});
  return fragment;
}

void load_fragment(const RegisterMatrix& fragment, Side side, const TileView& tile, Along along,
                   CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const int depth = fragment.columns;
  expect_operand(tracer, tile, along, fragment.rows, depth);
  expect_pieces(tracer, tile);
  if (along == Along::outer && !is_floating(tile.type)) {
    tracer.refuse("a tile of integers must lie along the depth of the product");
  }
  std::vector<Value> registers = fragment.registers;
  for (int i = 0; i < fragment.rows / 16; ++i) {
    const auto words = std::span(registers).subspan(std::size_t{4} * i, 4);
    const TileView block = operand_block(tile, along, 16, depth, i, 0);
    if (along == Along::outer && tile.type == Type::f32) {
      load_floats_across(tracer, words, side, block);
    } else {
      load_by_rows(tracer, words, side, block, along, depth);
    }
  }
  if (tile.type != Type::f32) return;
  for (const Value word : registers) tracer.compute_into(word, "cvt.rna.tf32.f32", {word});
}

RegisterMatrix make_sums(Type type, int rows, int columns, CallSite site) {
  const Tracer& tracer = Tracer::at(site);
  check_extent(tracer, rows, 16, "an accumulator's number of rows");
  check_extent(tracer, columns, 8, "an accumulator's number of columns");
  RegisterMatrix sums = {rows, columns, std::vector<Value>(rows * columns / 32)};
  for (Value& sum : sums.registers) sum = make_variable({Value{type}, site});
  return sums;
}

void add_product(const RegisterMatrix& sums, Type type, const RegisterMatrix& a,
                 const RegisterMatrix& b, CallSite site) {
  if (a.rows != sums.rows || b.rows != sums.columns) {
    Tracer::at(site).refuse(fmt::format("a product of {}x{} cannot be added to sums of {}x{}",
                                        a.rows, b.rows, sums.rows, sums.columns));
  }
  const int last = sums.rows / 16 - 1;
  for (int across = 0; across < sums.columns / 8; ++across) {
    for (int i = 0; i <= last; ++i) {
      // Down and up by turns, so that each product shares an operand with the one before.
      const int down = across % 2 == 0 ? i : last - i;
      multiply_in_warp(type, block_of_sums(sums, down, across),
                       std::span(a.registers).subspan(std::size_t{4} * down, 4),
                       std::span(b.registers).subspan(std::size_t{2} * across, 2), site);
    }
  }
}

void update_sums(const RegisterMatrix& sums, Callback<Value, Value, Value, Value> function,
                 CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Index lane = lane_of(tracer);
  for (int down = 0; down < sums.rows / 16; ++down) {
    for (int across = 0; across < sums.columns / 8; ++across) {
      for (int i = 0; i < 4; ++i) {
        const Value sum = block_of_sums(sums, down, across)[i];
        const Index row = lane / 4 + (down * 16 + i / 2 * 8);
        const Index column = lane % 4 * 2 + (across * 8 + i % 2);
        const Value result = function(snapshot({sum, site}), row.value(), column.value());
        assign({sum, site}, {result, site});
      }
    }
  }
}

void store_sums(const RegisterMatrix& sums, const TileView& to, int down, int across,
                CallSite site) {
  Tracer& tracer = Tracer::at(site);
  if (to.rows % 16 != 0 || to.columns % 8 != 0 || sums.rows % to.rows != 0 ||
      sums.columns % to.columns != 0) {
    tracer.refuse(fmt::format("sums of {}x{} cannot be stored in blocks of {}x{}", sums.rows,
                              sums.columns, to.rows, to.columns));
  }
  tracer.check_range(constant(down), 0, sums.rows / to.rows - 1, "a position down the sums");
  tracer.check_range(constant(across), 0, sums.columns / to.columns - 1, "a position across them");
  expect_pieces(tracer, to);
  const bool rounds = is_short_float(to.type);
  const int width = rounds && to.columns % 16 == 0 ? 16 : 8;
  for (int i = 0; i < to.rows / 16; ++i) {
    for (int j = 0; j < to.columns / width; ++j) {
      const Value* first =
          block_of_sums(sums, down * to.rows / 16 + i, (across * to.columns + j * width) / 8)
              .data();
      (rounds ? store_rounded : store_pairs)(tracer, std::span(first, width / 2),
                                             block_at(to, 16, width, i, j));
    }
  }
}

}  // namespace heddle::detail
