#include "heddle/dsl/warpgroup.hpp"

#include <fmt/core.h>

#include "dsl/tile.hpp"
#include "heddle/dsl/warp.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Type;

constexpr int product_rows = 64;

int depth_step(Type type) { return 32 / ptx::size_of(type); }

void check_operand(const Tracer& tracer, const TileView& tile, Along along, int extent, int depth) {
  expect_operand(tracer, tile, along, extent, depth);
  if (span_of(tile) == 0) tracer.refuse("an operand of wgmma must have a swizzle");
  if (along == Along::depth) return;
  if (!is_short_float(tile.type)) {
    tracer.refuse("wgmma takes only 16-bit floats along the outer axis of the product");
  }
  if (extent * ptx::size_of(tile.type) % span_of(tile) != 0) {
    tracer.refuse("an operand of wgmma that lies along the outer axis must be whole panels");
  }
}

/// Where one step of an operand's depth lies. All fields count in 16 bytes.
ptx::Operand describe(Tracer& tracer, const TileView& tile, Along along, int extent, int step) {
  const auto span = static_cast<std::uint64_t>(span_of(tile));
  const std::uint64_t mode = span == 128 ? 1 : (span == 64 ? 2 : 3);
  const std::uint64_t next_panel = along == Along::depth ? 1 : tile.whole.rows * span / 16;
  const std::uint64_t next_eight_rows = 8 * span / 16;
  const std::uint64_t fields = mode << 62 | next_eight_rows << 32 | next_panel << 16;

  // A block starts in the first of eight rows, which is not permuted: each step only adds.
  const Index start(tracer, whole_address(tracer, first_of(tile)));
  const TileView block = operand_block(tile, along, extent, depth_step(tile.type), 0, step);
  const int moved = (block.flipped ^ tile.flipped) + block.added - tile.added;
  const Value wide =
      tracer.compute_once(Type::u64, "cvt.u64.u32", {(start % (1 << 18) / 16).value()});
  return tracer.operand(
      tracer.compute(Type::u64, "add.s64", {wide, constant(fields + moved / 16)}));
}

/// `a_along` is none where `a` is in registers.
void emit_product(Tracer& tracer, const RegisterMatrix& sums, ptx::Operand a,
                  std::optional<Along> a_along, const TileView& b, Along b_along, int step) {
  if (sums.rows != 16) {
    tracer.refuse(fmt::format("in wgmma each warp sums 16 rows, not {}", sums.rows));
  }
  std::vector<ptx::Operand> operands = {vector_of(tracer, sums.registers), std::move(a),
                                        describe(tracer, b, b_along, sums.columns, step),
                                        tracer.in_register(constant(true))};
  if (is_floating(b.type)) operands.insert(operands.end(), 2, ptx::Immediate(1));  // no negation
  if (is_short_float(b.type)) {
    if (a_along) operands.emplace_back(ptx::Immediate(a_along == Along::outer));
    operands.emplace_back(ptx::Immediate(b_along == Along::outer));
  }
  tracer.emit(
      fmt::format("wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{3}", sums.columns,
                  depth_step(b.type), ptx::name_of(sum_type(b.type)), multiplicand_name(b.type)),
      std::move(operands));
}

void set_register_limit(std::string_view form, int count, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  if (count < 24 || count > 256 || count % 8 != 0) {
    tracer.refuse(fmt::format("a thread cannot be limited to {} registers", count),
                  "Give a multiple of 8 from 24 to 256.");
  }
  tracer.emit(form, {ptx::Immediate(count)});
}

}  // namespace

void start_product(const RegisterMatrix& sums, const TileView& a, Along a_along, const TileView& b,
                   Along b_along, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const int depth = a_along == Along::depth ? a.columns : a.rows;
  if (depth % depth_step(a.type) != 0) {
    tracer.refuse(fmt::format("the depth of this product must be a multiple of {}, but is {}",
                              depth_step(a.type), depth));
  }
  check_operand(tracer, a, a_along, product_rows, depth);
  check_operand(tracer, b, b_along, sums.columns, depth);
  for (int step = 0; step < depth / depth_step(a.type); ++step) {
    emit_product(tracer, sums, describe(tracer, a, a_along, product_rows, step), a_along, b,
                 b_along, step);
  }
}

void start_product(const RegisterMatrix& sums, const RegisterMatrix& a, const TileView& b,
                   Along b_along, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  if (a.rows != 16) {
    tracer.refuse(fmt::format("in wgmma each warp's fragment has 16 rows, not {}", a.rows));
  }
  check_operand(tracer, b, b_along, sums.columns, a.columns);
  emit_product(tracer, sums, vector_of(tracer, a.registers), std::nullopt, b, b_along, 0);
}

}  // namespace detail

using detail::Tracer;

Val<bool> elect_one(CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const detail::Value elected = tracer.make_value(ptx::Type::pred);
  const ptx::Group results = {ptx::Group::Kind::pair, {ptx::Sink{}, tracer.in_register(elected)}};
  tracer.emit("elect.sync", {results, ptx::Immediate(all_lanes)});
  return Val<bool>(elected);
}

void lower_register_limit(int count, CallSite site) {
  detail::set_register_limit("setmaxnreg.dec.sync.aligned.u32", count, site);
}

void raise_register_limit(int count, CallSite site) {
  detail::set_register_limit("setmaxnreg.inc.sync.aligned.u32", count, site);
}

void wgmma::fence(CallSite site) { Tracer::at(site).emit("wgmma.fence.sync.aligned"); }

void wgmma::commit(CallSite site) { Tracer::at(site).emit("wgmma.commit_group.sync.aligned"); }

void wgmma::wait(int pending, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  tracer.emit("wgmma.wait_group.sync.aligned", {pending_groups(tracer, pending)});
}

}  // namespace heddle
