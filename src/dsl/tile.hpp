#pragma once

// Addresses in tiles, for the operations that are built on them.

#include "dsl/operands.hpp"
#include "heddle/dsl/fragment.hpp"

namespace heddle::detail {

/// An `int` that is folded where it is constant, and otherwise computed once however often it is
/// asked for. So each of many accesses can derive its own address from the lane.
class Index {
 public:
  Index(Tracer& tracer, Value value) : tracer_(&tracer), value_(value) {}

  [[nodiscard]] Value value() const { return value_; }
  [[nodiscard]] Source source() const { return {value_, {}}; }
  /// Of a constant.
  [[nodiscard]] int known() const { return static_cast<int>(value_.payload); }

  Index operator+(const Index& other) const;
  Index operator^(const Index& other) const;
  Index operator+(int other) const { return *this + number(other); }
  Index operator^(int other) const { return *this ^ number(other); }
  Index operator*(int factor) const;
  // Of what is not negative.
  Index operator/(int divisor) const;
  Index operator%(int divisor) const;

 private:
  [[nodiscard]] Index number(int value) const { return {*tracer_, constant(value)}; }
  [[nodiscard]] Index apply(std::string_view form, const Index& other) const;

  Tracer* tracer_;
  Value value_;
};

[[nodiscard]] Index lane_of(Tracer& tracer);

/// A block at a constant position.
[[nodiscard]] TileView block_at(const TileView& tile, int rows, int columns, int down, int across);
[[nodiscard]] Pointer element_at(const TileView& tile, const Index& row, const Index& column);
[[nodiscard]] Pointer first_of(const TileView& tile);
/// The bytes in a row of a panel; 0 without a swizzle.
[[nodiscard]] int span_of(const TileView& tile);

/// The block of an operand that is so many steps along its outer axis and along its depth.
[[nodiscard]] TileView operand_block(const TileView& tile, Along along, int extent, int depth,
                                     int outer_step, int depth_step);
/// Refuses an operand of any other size.
void expect_operand(const Tracer& tracer, const TileView& tile, Along along, int extent, int depth);
/// Refuses a tile whose rows are not whole, aligned pieces of 16 bytes.
void expect_pieces(const Tracer& tracer, const TileView& tile);

}  // namespace heddle::detail
