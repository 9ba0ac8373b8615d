// `mma` and `wmma.mma`. Each factor is widened to f32 once, and laid out so that the sums build up
// in the very lanes of C and D. Sums of 8-bit products stay under 2^24, so f32 serves those too.

#include <fmt/format.h>

#include <algorithm>

#include "backend/cpu/emit_arithmetic.hpp"
#include "backend/cpu/emit_operation.hpp"
#include "backend/host/processor.hpp"
#include "ptx/table.hpp"

namespace heddle::cpu {
namespace {

using host::warp_size;
using ptx::Matrix;
using ptx::Type;

constexpr std::int64_t tile_bytes = sizeof(host::Tile);
const IrType words = IrType::integer(32, warp_size);
const IrType floats = IrType::of(Type::f32).times(warp_size);

/// How many elements a lane's register has.
int packing_of(Type element) { return 32 / bits_of(element); }

Ir parameter(const char* name) { return {IrType::pointer(), name}; }

/// Calls `body` with each number below `count`, as an i64.
void repeat(IrWriter& ir, int count, const std::function<void(const Ir&)>& body) {
  ir.for_each_bit(IrWriter::constant(IrType::integer(32), host::low_bits(count)),
                  [&](const Ir& index) { body(ir.resize(index, 64)); });
}

/// The `index`th element of each word.
Ir widened(IrWriter& ir, const Ir& packed, Type element, int index) {
  const IrType real = floats.times(packed.type.lanes);
  if (element == Type::tf32) return ir.as(ir.binary("and", packed, UINT32_MAX << 13), real);
  if (bits_of(element) == 16) {
    const Ir shifted = index == 0 ? packed : ir.binary("lshr", packed, 16);
    const Ir bits = ir.resize(shifted, 16);
    if (element != Type::f16 || !host::converts_halves()) return emit_widening(ir, bits, element);
    const std::string halves = fmt::format("<{} x half>", real.lanes);
    const Ir half =
        ir.instruction(bits.type, fmt::format("bitcast {} to {}", bits.typed(), halves));
    return ir.instruction(real,
                          fmt::format("fpext {} {} to {}", halves, half.name, real.to_string()));
  }
  const Ir highest = ir.binary("shl", packed, 24 - 8 * index);
  return ir.cast("sitofp", ir.binary(element == Type::s8 ? "ashr" : "lshr", highest, 24), real);
}

/// Each tile becomes a tile for every four k, whose row r has those four elements of A's row r.
void widen_left(IrWriter& ir, const Ir& from, const Ir& to, Type element) {
  const Ir packed = ir.load({from, words});
  std::vector<Ir> elements(packing_of(element));
  for (int i = 0; i < std::ssize(elements); ++i) elements[i] = widened(ir, packed, element, i);
  elements = interleave(ir, std::move(elements), 4);
  for (int i = 0; i < std::ssize(elements); ++i)
    ir.store({ir.offset(to, i * tile_bytes), floats}, elements[i]);
}

/// Each tile becomes rows of B, each with its four even columns and then its four odd ones.
void widen_right(IrWriter& ir, const Ir& from, const Ir& to, Type element) {
  constexpr std::int64_t row_bytes = tile_bytes / 4;
  std::vector<Ir> rows(4);
  for (int i = 0; i < 4; ++i) rows[i] = ir.load({ir.offset(from, i * row_bytes), words.times(8)});
  rows = interleave(ir, std::move(rows), 4);
  const int packing = packing_of(element);
  for (int k = 0; k < 4 * packing; ++k) {
    ir.store({ir.offset(to, k * row_bytes), floats.times(8)},
             widened(ir, rows[k / packing], element, k % packing));
  }
}

class ProductEmitter {
 public:
  ProductEmitter(Emission& out, const Operation& operation)
      : out_(out),
        ir_(out.ir),
        operation_(operation),
        a_(operation.step->matrix->fragment(Matrix::a)),
        b_(operation.step->matrix->fragment(Matrix::b)),
        tiles_down_(a_.rows / 8),
        tiles_deep_(a_.columns / (4 * packing_of(a_.element))),
        parts_(tiles_down_ * b_.columns / 8),
        registers_(std::span(operation.sources).subspan(host::first_fragment_source)) {}

  void run() {
    out_.factors.move_to(out_.values.node(), operation_);
    const Ir left = factor(Matrix::a, registers_.first(std::size_t{1} * tiles_down_ * tiles_deep_));
    const Ir right = factor(
        Matrix::b, registers_.subspan(a_.registers, std::size_t{1} * b_.columns / 8 * tiles_deep_));
    const Ir sums = in_services(offsetof(Services, operands) + offsetof(host::WarpOperands, out));
    ir_.call_own(
        fmt::format("multiply.{}.{}.{}.{}", a_.rows, b_.columns, a_.columns, name_of(a_.element)),
        {left, right, sums}, [&](IrWriter& own) { write_product(own); });
    for (int part = 0; part < parts_; ++part) add_to_c(sums, part);
  }

 private:
  Ir in_services(std::size_t offset) {
    return ir_.offset(out_.services, static_cast<std::int64_t>(offset));
  }

  Ir factor(Matrix matrix, std::span<const ValueId> registers) {
    const Type element = (matrix == Matrix::a ? a_ : b_).element;
    const std::string name = fmt::format("widen.{}.{}.{}", matrix == Matrix::a ? 'a' : 'b',
                                         name_of(element), registers.size());
    const auto [slot, is_filled] = out_.factors.find(name, registers);
    Ir place = in_services(offsetof(Services, factors) + slot * sizeof(WidenedFactor));
    if (is_filled) return place;

    const Ir packed = in_services(offsetof(Services, operands) + offsetof(host::WarpOperands, in));
    for (int i = 0; i < std::ssize(registers); ++i) {
      ir_.store({ir_.offset(packed, i * tile_bytes), words, Memory::frame},
                out_.values.vector(registers[i], words.element()));
    }
    ir_.call_own(name, {packed, place}, [&](IrWriter& own) {
      repeat(own, static_cast<int>(registers.size()), [&](const Ir& tile) {
        const Ir from = own.offset(parameter("%p0"), own.binary("mul", tile, tile_bytes));
        const Ir to =
            own.offset(parameter("%p1"), own.binary("mul", tile, tile_bytes * packing_of(element)));
        (matrix == Matrix::a ? widen_left : widen_right)(own, from, to, element);
      });
    });
    return place;
  }

  /// For each 8 by 8 part, a tile with the sums of its even columns and one with those of its odd.
  void write_product(IrWriter& ir) const {
    const int packing = packing_of(a_.element);
    const std::int64_t widened_bytes = tile_bytes * packing;
    // A processor without `fma` need not imitate it where every product is exact.
    const char* fuse = a_.element == Type::bf16 || a_.element == Type::tf32 ? "fma" : "fmuladd";
    repeat(ir, parts_, [&](const Ir& part) {
      const Ir down = ir.binary("urem", part, tiles_down_);
      const Ir across = ir.binary("udiv", part, tiles_down_);
      const Ir left = ir.offset(parameter("%p0"), ir.binary("mul", down, widened_bytes));
      const Ir right =
          ir.offset(parameter("%p1"), ir.binary("mul", across, tiles_deep_ * widened_bytes));
      const std::array<Cell, 2> sums = {ir.variable(floats), ir.variable(floats)};
      for (const Cell& sum : sums) ir.store(sum, IrWriter::constant(floats, 0));
      for (int first = 0; first < a_.columns / 4; ++first) {
        const std::int64_t tile = first / packing * tiles_down_ * packing + first % packing;
        const Ir fours = ir.load({ir.offset(left, tile * tile_bytes), floats});
        for (int k = 0; k < 4; ++k) {
          const Ir a = ir.shuffle(fours, warp_size, [&](int lane) { return lane / 4 * 4 + k; });
          for (int odd = 0; odd < 2; ++odd) {
            const std::int64_t place = first * tile_bytes + (2 * k + odd) * (tile_bytes / 8);
            const Ir b = ir.shuffle(ir.load({ir.offset(right, place), floats.times(4)}), warp_size,
                                    [](int lane) { return lane % 4; });
            ir.store(sums[odd], ir.intrinsic(fuse, {a, b, ir.load(sums[odd])}));
          }
        }
      }
      const Ir to = ir.offset(parameter("%p2"), ir.binary("mul", part, 2 * tile_bytes));
      for (int odd = 0; odd < 2; ++odd)
        ir.store({ir.offset(to, odd * tile_bytes), floats}, ir.load(sums[odd]));
    });
  }

  void add_to_c(const Ir& sums, int part) {
    const ptx::Form& form = operation_.step->form;
    const Type c_type = operation_.step->matrix->fragment(Matrix::c).element;
    const auto c = [&](int index, IrType type) {
      return out_.values.vector(registers_[a_.registers + b_.registers + index], type.element());
    };
    std::array<Ir, 2> totals;
    for (int odd = 0; odd < 2; ++odd) {
      const int tile = 2 * part + odd;
      const Ir sum = ir_.load({ir_.offset(sums, tile * tile_bytes), floats, Memory::frame});
      if (c_type == Type::s32) {
        const Ir whole = ir_.cast("fptosi", sum, words);
        totals[odd] = form.has(ptx::Modifier::satfinite)
                          ? ir_.intrinsic("sadd.sat", {c(tile, words), whole})
                          : ir_.binary("add", c(tile, words), whole);
      } else {
        totals[odd] = ir_.binary(
            "fadd",
            c_type == Type::f32 ? c(tile, floats) : widened(ir_, c(part, words), c_type, odd), sum);
      }
      if (form.type() != Type::f16)
        out_.values.define(operation_.results[tile], {.vector = totals[odd]});
    }
    if (form.type() != Type::f16) return;
    for (Ir& total : totals) total = ir_.resize(emit_narrowing(ir_, total, Type::f16), 32);
    out_.values.define(operation_.results[part],
                       {.vector = ir_.binary("or", totals[0], ir_.binary("shl", totals[1], 16))});
  }

  Emission& out_;
  IrWriter& ir_;
  const Operation& operation_;
  const ptx::Fragment& a_;
  const ptx::Fragment& b_;
  int tiles_down_;
  int tiles_deep_;
  int parts_;
  std::span<const ValueId> registers_;  // of A, B and C
};

}  // namespace

void emit_matrix_product(Emission& out, const Operation& operation) {
  ProductEmitter(out, operation).run();
}

}  // namespace heddle::cpu
