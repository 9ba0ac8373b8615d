#include "backend/host/matrix_product.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace heddle::host {
namespace {

using ptx::Matrix;
using ptx::Type;

constexpr std::size_t most_rows = 32;
constexpr std::size_t most_depth = 64;

/// Without a branch, so that a loop of these is vectorised.
float widen_half(std::uint32_t bits) {
  const auto scaled =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>((bits & 0x7fff) << 13) * 0x1p112F);
  const std::uint32_t beyond_finite = (bits & 0x7c00) == 0x7c00 ? 0x7f80'0000 : 0;
  return std::bit_cast<float>(scaled | beyond_finite | (bits & 0x8000) << 16);
}

/// The elements of a tile, row by row. Gives how many a row has.
template <class Number, std::size_t Packed, class Decode>
int unpack(const Tile& tile, Number* elements, Decode decode) {
  const Tile words = tile;  // which the stores cannot change
  for (std::size_t lane = 0; lane < words.size(); ++lane) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Packed; ++i)
      elements[lane * Packed + i] = decode(words[lane] >> (i * 32 / Packed));
  }
  return 4 * Packed;
}

int unpack(const Tile& tile, Type type, float* elements) {
  const auto upper = [](int shift, std::uint32_t kept) {
    return [=](std::uint32_t bits) { return std::bit_cast<float>(bits << shift & kept); };
  };
  if (type == Type::f16)
    return unpack<float, 2>(tile, elements, [](std::uint32_t bits) { return widen_half(bits); });
  if (type == Type::bf16) return unpack<float, 2>(tile, elements, upper(16, UINT32_MAX));
  if (type == Type::tf32) return unpack<float, 1>(tile, elements, upper(0, UINT32_MAX << 13));
  return unpack<float, 4>(tile, elements, [&](std::uint32_t bits) {
    return static_cast<float>(
        decode_quarter(type == Type::e4m3 ? Type::e4m3x2 : Type::e5m2x2, bits & 0xff));
  });
}

int unpack(const Tile& tile, Type type, std::int32_t* elements) {
  const int bits = bits_of(type);
  const std::uint32_t sign = kind_of(type) == ptx::TypeKind::signed_integer ? 1U << (bits - 1) : 0;
  const auto decode = [=](std::uint32_t word) {
    return static_cast<std::int32_t>(((word & ((1U << bits) - 1)) ^ sign) - sign);
  };
  return bits == 8 ? unpack<std::int32_t, 4>(tile, elements, decode)
                   : unpack<std::int32_t, 8>(tile, elements, decode);
}

/// An 8 by 8 part of C or D: its even columns, and its odd ones, each as a register holds them.
template <class Number>
using Sums = std::array<std::array<Number, warp_size>, 2>;

void add_to(const Sums<float>& sums, std::size_t part, const Tile* c, Type c_type, Tile* d,
            Type d_type, bool negates) {
  Sums<float> totals{};
  for (std::size_t odd = 0; c != nullptr && odd < 2; ++odd) {
    if (c_type == Type::f32)
      totals[odd] = std::bit_cast<std::array<float, warp_size>>(c[2 * part + odd]);
    for (int lane = 0; c_type == Type::f16 && lane < warp_size; ++lane)
      totals[odd][lane] = widen_half(c[part][lane] >> (16 * odd));
  }
  const float sign = negates ? -1 : 1;
  for (std::size_t odd = 0; odd < 2; ++odd) {
    for (int lane = 0; lane < warp_size; ++lane) totals[odd][lane] += sign * sums[odd][lane];
    if (d_type == Type::f32) d[2 * part + odd] = std::bit_cast<Tile>(totals[odd]);
  }
  for (int lane = 0; d_type == Type::f16 && lane < warp_size; ++lane) {
    d[part][lane] = static_cast<std::uint32_t>(f16_format.encode(totals[1][lane]) << 16 |
                                               f16_format.encode(totals[0][lane]));
  }
}

void add_to(const Sums<std::int32_t>& sums, std::size_t part, const Tile* c, Tile* d,
            bool saturates) {
  for (std::size_t odd = 0; odd < 2; ++odd) {
    for (int lane = 0; lane < warp_size; ++lane) {
      std::int64_t total = sums[odd][lane];
      if (c != nullptr) total += sign_extend(c[2 * part + odd][lane], 32);
      if (saturates) total = std::clamp<std::int64_t>(total, INT32_MIN, INT32_MAX);
      d[2 * part + odd][lane] = static_cast<std::uint32_t>(total);
    }
  }
}

/// Whether a product of two of its elements might be too small or too large for an f32.
bool has_extremes(const ptx::Fragment& fragment, const Tile* tiles) {
  if (fragment.element != Type::bf16 && fragment.element != Type::tf32) return false;
  // With its sign shifted out, a bf16 or a tf32 begins as an f32 does.
  const auto is_extreme = [](std::uint32_t magnitude) {
    constexpr std::uint32_t least = (127U - 63) << 24;
    return static_cast<int>(magnitude != 0) & static_cast<int>(magnitude - least >= 126U << 24);
  };
  const bool is_pair = fragment.element == Type::bf16;
  const int count = fragment.rows * fragment.columns / (is_pair ? 64 : 32);
  int found = 0;
  for (const Tile& tile : std::span(tiles, count)) {
    for (const std::uint32_t word : tile)
      found |= is_extreme((is_pair ? word & 0xffff'0000 : word) << 1) |
               is_extreme(is_pair ? word << 17 : 0);
  }
  return found != 0;
}

/// Calls `finish(sums, part)` for each 8 by 8 part of A × B. Where each product is exact, `Fuses`
/// changes nothing, and without it the loops are vectorised for any processor.
template <class Number, bool Fuses = false, class Finish>
void multiply_tiles(const ptx::Fragment& left, const ptx::Fragment& right, const Tile* a_tiles,
                    const Tile* b_tiles, Finish finish) {
  using Four = std::array<Number, 4>;
  const int depth = left.columns;
  const int tiles_down = left.rows / 8;
  std::array<Number, std::size_t{8} * warp_size> elements;
  std::array<std::array<Number, most_depth>, most_rows> a;
  for (int k = 0, width = 0; k < depth; k += width) {
    for (int row = 0; row < left.rows; ++row) {
      if (row % 8 == 0) width = unpack(*a_tiles++, left.element, elements.data());
      for (int i = 0; i < width; i += 4)
        std::memcpy(&a[row][k + i], &elements[row % 8 * width + i], sizeof(Four));
    }
  }

  std::array<std::array<Four, 2>, most_depth> b;  // even columns, then odd ones
  for (int across = 0; across < right.columns / 8; ++across) {
    for (int k = 0, width = 0; k < depth; k += width) {
      width = unpack(*b_tiles++, right.element, elements.data());
      for (int i = 0; i < width; ++i) {
#pragma GCC unroll 8
        for (int column = 0; column < 8; ++column)
          b[k + i][column % 2][column / 2] = elements[column * width + i];
      }
    }
    for (int down = 0; down < tiles_down; ++down) {
      Sums<Number> sums;
      for (int first = 0; first < 8; first += 4) {
        std::array<std::array<Four, 2>, 4> rows{};  // few enough to stay in registers
        for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 8
          for (int i = 0; i < 8; ++i) {
            const Number factor = a[8 * down + first + i / 2][k];
            for (int j = 0; j < 4; ++j) {
              Number& sum = rows[i / 2][i % 2][j];
              if constexpr (Fuses) {
                sum = std::fma(factor, b[k][i % 2][j], sum);
              } else {
                sum += factor * b[k][i % 2][j];
              }
            }
          }
        }
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) {
          for (int j = 0; j < 4; ++j) sums[i % 2][4 * (first + i / 2) + j] = rows[i / 2][i % 2][j];
        }
      }
      finish(sums, across * tiles_down + down);
    }
  }
}

/// `fma` with the rounding that the product names.
const ptx::Form& fused_form(RoundingMode rounding) {
  static const ptx::Form toward_zero("fma.rz.f64");
  static const ptx::Form down("fma.rm.f64");
  static const ptx::Form up("fma.rp.f64");
  return rounding == RoundingMode::toward_zero ? toward_zero
         : rounding == RoundingMode::down      ? down
                                               : up;
}

void multiply_doubles(const ptx::Form& form, const MatrixOperation::Factors& factors, Tile* d) {
  const int tiles_down = form.shape().m / 8;
  const RoundingMode rounding = rounding_of(form);
  const auto fuse = [&](Bits x, Bits y, Bits z) {
    if (rounding != RoundingMode::nearest_even)
      return float_meaning(Type::f64)(fused_form(rounding), x, y, z, 0);
    return std::bit_cast<Bits>(
        std::fma(std::bit_cast<double>(x), std::bit_cast<double>(y), std::bit_cast<double>(z)));
  };
  const auto read = [](const Tile* tiles, std::ptrdiff_t reg, int lane) {
    return get_lane(tiles + 2 * reg, 2, lane);
  };
  for (int reg = 0; reg < 2 * tiles_down; ++reg) {
    for (int lane = 0; lane < warp_size; ++lane) {
      const int column = lane % 4 * 2 + reg % 2;
      Bits sum = read(factors.c, reg, lane);
      for (int k = 0; k < form.shape().k; ++k) {
        sum = fuse(read(factors.a, k / 4 * tiles_down + reg / 2, lane / 4 * 4 + k % 4),
                   read(factors.b, k / 4, column * 4 + k % 4), sum);
      }
      set_lane(d + std::ptrdiff_t{2} * reg, 2, lane, sum);
    }
  }
}

/// Lanes 4q to 4q + 3 and the four that are 16 above them hold product q. `line` is a row of A, C
/// or D, or a column of B, and `i` the place in it.
struct QuadPair {
  int q;

  [[nodiscard]] int lane_of(int line) const { return 4 * q + line % 4 + line / 4 * 16; }
  [[nodiscard]] static float half(const Tile* tiles, int lane, int i) {
    return widen_half(tiles[i / 2][lane] >> (i % 2 * 16));
  }
  [[nodiscard]] float factor(const Tile* tiles, bool by_lines, int line, int k) const {
    return by_lines ? half(tiles, lane_of(line), k)
                    : half(tiles, lane_of(line / 4 * 4 + k), line % 4);
  }
  /// The register and the lane of an element of f32.
  [[nodiscard]] std::pair<int, int> place_of(int row, int column) const {
    return {(column & 5) + (row & 2), lane_of((row & 5) + (column & 2))};
  }
};

void multiply_in_quad_pairs(const ptx::Form& form, const MatrixOperation::Factors& factors,
                            Tile* d) {
  using enum ptx::Modifier;
  const bool a_by_rows = form.has(row_row) || form.has(row_col);
  const bool b_by_columns = form.has(row_col) || form.has(col_col);
  std::fill_n(d, 8, Tile{});
  for (int i = 0; i < 4 * 8 * 8; ++i) {
    const QuadPair pair{i / 64};
    const int row = i / 8 % 8;
    const int column = i % 8;
    float sum = 0;
    for (int k = 0; k < 4; ++k)
      sum += pair.factor(factors.a, a_by_rows, row, k) *
             pair.factor(factors.b, b_by_columns, column, k);
    const auto [reg, lane] = pair.place_of(row, column);
    sum += form.fourth_type() == Type::f32 ? std::bit_cast<float>(factors.c[reg][lane])
                                           : QuadPair::half(factors.c, pair.lane_of(row), column);
    if (form.type() == Type::f32) {
      d[reg][lane] = std::bit_cast<std::uint32_t>(sum);
    } else {
      d[column / 2][pair.lane_of(row)] |=
          static_cast<std::uint32_t>(f16_format.encode(sum) << (column % 2 * 16));
    }
  }
}

}  // namespace

void multiply(const ptx::Form& form, const MatrixOperation& operation,
              const MatrixOperation::Factors& factors, bool negates, Tile* d) {
  if (form.type() == Type::f64) return multiply_doubles(form, factors, d);
  if (is_quad_pair_product(form)) return multiply_in_quad_pairs(form, factors, d);
  const ptx::Fragment& a = operation.fragment(Matrix::a);
  const ptx::Fragment& b = operation.fragment(Matrix::b);
  if (form.type() == Type::s32) {
    return multiply_tiles<std::int32_t>(
        a, b, factors.a, factors.b, [&](const auto& sums, int part) {
          add_to(sums, part, factors.c, d, form.has(ptx::Modifier::satfinite));
        });
  }
  const auto finish = [&](const auto& sums, int part) {
    add_to(sums, part, factors.c, operation.fragment(Matrix::c).element, d, form.type(), negates);
  };
  if (has_extremes(a, factors.a) || has_extremes(b, factors.b))
    return multiply_tiles<float, true>(a, b, factors.a, factors.b, finish);
  multiply_tiles<float>(a, b, factors.a, factors.b, finish);
}

}  // namespace heddle::host
