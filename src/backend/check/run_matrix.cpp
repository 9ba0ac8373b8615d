// Matrix steps: their pieces of memory, their undefined bits, and results that are used too soon.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backend/check/launch_run.hpp"

namespace heddle::check {
namespace {

using host::MatrixOperation;
using host::Step;
using host::Tile;
using host::warp_size;
using ptx::Matrix;
using ptx::Opcode;

/// Whether each line of a factor has an undefined bit. A line is a row of A, or a column of B.
std::array<bool, 256> undefined_lines(const Tile* tiles, const MatrixOperation& operation,
                                      Matrix matrix) {
  const ptx::Fragment& fragment = operation.fragment(matrix);
  const int width = operation.tiles_in_a_register();
  const int groups = (matrix == Matrix::a ? fragment.rows : fragment.columns) / 8;
  const int count =
      fragment.rows * fragment.columns * bits_of(fragment.element) / (32 * warp_size * width);
  std::array<bool, 256> lines{};
  for (int reg = 0; reg < count; ++reg, tiles += width) {
    const int group = matrix == Matrix::a ? reg % groups : reg / (count / groups);
    for (int lane = 0; lane < warp_size; ++lane)
      lines[8 * group + lane / 4] |= host::get_lane(tiles, width, lane) != 0;
  }
  return lines;
}

/// An element of D is undefined if one of its row of A, of its column of B, or its own of C is.
void spread_through_product(const ptx::Form& form, const MatrixOperation& operation,
                            host::WarpOperands& undefined) {
  const ptx::Fragment& d = operation.fragment(Matrix::d);
  const int width = operation.tiles_in_a_register();
  Tile nothing_defined;
  nothing_defined.fill(is_quad_pair_product(form) ? UINT32_MAX : 0);
  std::fill_n(undefined.out.begin(), d.registers * width, nothing_defined);
  if (is_quad_pair_product(form)) return;

  const MatrixOperation::Factors factors = operation.arrange_factors(undefined);
  const auto rows = undefined_lines(factors.a, operation, Matrix::a);
  const auto columns = undefined_lines(factors.b, operation, Matrix::b);
  // The first tile of the register that has an element, and the element's bits there.
  const auto place = [&](Matrix matrix, int part, int odd) {
    if (operation.fragment(matrix).element == ptx::Type::f16)
      return std::pair(part, Bits{0xffff} << (16 * odd));
    return std::pair((2 * part + odd) * width, host::low_bits(32 * width));
  };
  const int tiles_down = d.rows / 8;
  for (int i = 0; i < d.rows * d.columns; ++i) {
    const int lane = i % warp_size;
    const int odd = i / warp_size % 2;
    const int part = i / warp_size / 2;
    const auto [c_tile, c_bits] = place(Matrix::c, part, odd);
    if (!rows[part % tiles_down * 8 + lane / 4] &&
        !columns[part / tiles_down * 8 + lane % 4 * 2 + odd] &&
        (factors.c == nullptr || (host::get_lane(factors.c + c_tile, width, lane) & c_bits) == 0))
      continue;
    const auto [tile, bits] = place(Matrix::d, part, odd);
    Tile* out = &undefined.out[tile];
    host::set_lane(out, width, lane, host::get_lane(out, width, lane) | bits);
  }
}

/// The whole address, for one of which a descriptor has kept the low bits.
Bits widen(Bits address, const std::vector<Region>& shared) {
  constexpr Bits kept = host::low_bits(18);
  const Region* nearest = &shared.front();
  for (const Region& region : std::span(shared).subspan(1)) {
    if ((region.start & kept) <= address && region.bytes != 0) nearest = &region;
  }
  return (nearest->start & ~kept) + address;
}

/// Compilers copy and pack a result while it is on its way, and the GPU's own compiler undoes that.
bool only_moves_bits(const Step& step) {
  if (step.action != host::Action::compute) return false;
  const Opcode opcode = step.form.opcode();
  if (opcode == Opcode::cvt)
    return kind_of(step.form.type()) == ptx::TypeKind::unsigned_integer &&
           kind_of(step.form.second_type()) == ptx::TypeKind::unsigned_integer;
  return opcode == Opcode::mov ||
         (kind_of(step.form.type()) == ptx::TypeKind::bits &&
          (opcode == Opcode::shl || opcode == Opcode::shr || opcode == Opcode::or_));
}

}  // namespace

void LaunchRun::follow_products(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  const bool is_product = step.form.opcode() == Opcode::wgmma_mma;
  // One `wgmma` may add to the result of another.
  const std::size_t count = step.sources.size() - (is_product ? step.results.size() : 0);
  Product awaited;
  for (const host::Source source : std::span(step.sources).first(count)) {
    if (source.is_register &&
        warp.products[source.reg()].group > std::max(awaited.group, warp.commits.ended_products))
      awaited = warp.products[source.reg()];
  }
  if (awaited.group != 0 && !only_moves_bits(step)) {
    const std::uint32_t thread = warp.thread(std::countr_zero(lanes));
    report_.add(FindingKind::race, index, awaited.step, [&] {
      Finding finding;
      finding.message =
          "uses a register that 'wgmma.mma_async' may still be writing: no wait for it comes "
          "before";
      finding.site = site(index, thread, "reads it");
      finding.other = site(awaited.step, thread, "writes it");
      return finding;
    });
    awaited = {};
  }
  if (is_product) awaited = {warp.commits.begun_products, index};
  for (const host::Register reg : step.results) warp.products[reg] = awaited;
}

OriginId LaunchRun::move_pieces(Warp& warp, std::uint32_t index, OriginId origin) {
  const Step& step = steps_[index];
  const MatrixOperation& operation = *step.matrix;
  auto& [values, undefined] = *operands_;
  const int bytes = operation.piece_bytes();
  const bool writes = operation.writes_memory();
  const bool is_async = operation.multiplies();
  Region* hint = nullptr;
  Traffic traffic;
  for (int i = 0; i < operation.piece_count(); ++i) {
    const int lane = i % warp_size;
    const Access access =
        access_by(warp, lane, index, writes ? AccessKind::write : AccessKind::read,
                  is_async ? Completion::product_group : Completion::at_once);
    Bits address = operation.address_of_piece(i, values, warp.number);
    if (is_async)
      address = widen(address, block_->regions[static_cast<std::size_t>(host::Window::shared)]);
    const std::optional<Spot> spot =
        locate(index, access.thread(), {step.window, address, bytes, bytes, writes}, hint);
    Parcel parcel{.origin = writes ? origin : 0};
    if (writes) {
      std::memcpy(parcel.data.data(), values.piece(i * bytes), bytes);
      std::memcpy(parcel.undefined.data(), undefined.piece(i * bytes), bytes);
      if (spot) write_parcel(*spot, bytes, parcel, access);
    } else {
      // All four warps of a `wgmma` read B, and each answers for a quarter of it.
      const bool is_own =
          !is_async || i >= 2 * operation.fragment(Matrix::b).columns || i % 4U == warp.number % 4;
      if (spot && is_async && is_own) require_proxy_fence(*spot, access);
      if (spot)
        parcel = read_parcel(*spot, bytes, index, access.thread(), is_own ? &access : nullptr);
      std::memcpy(values.piece(i * bytes), parcel.data.data(), bytes);
      std::memcpy(undefined.piece(i * bytes), parcel.undefined.data(), bytes);
      if (origin == 0) origin = parcel.origin;
    }
    if (spot && !is_async) traffic.add(lane, *spot);
    if (lane + 1 < warp_size && i + 1 < operation.piece_count()) continue;
    count_traffic(index, traffic, bytes);
    traffic.global = traffic.shared = 0;
  }
  return origin;
}

void LaunchRun::run_matrix(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  const MatrixOperation& operation = *step.matrix;
  if (lanes != ~Lanes{0} && lanes == warp.live) {
    report_misuse(index, warp.thread(std::countr_zero(lanes)),
                  fmt::format("the whole warp must come to this instruction, but the lanes "
                              "{:#010x} have exited or were never launched",
                              ~lanes));
  }
  if (lanes != ~Lanes{0}) {
    for (const host::Register reg : step.results)
      for_each_lane(lanes, [&](int lane) { warp.set(reg, lane, 0); });
    return;
  }
  // A debug build stores each result at once, and the GPU's own compiler makes that safe.
  if (step.form.opcode() == Opcode::wgmma_mma && !kernel_.code.is_debug) {
    warp.products.resize(warp.rows.size());
    warp.commits.begun_products = warp.commits.products.size() + 1;
  }
  if (warp.commits.begun_products > warp.commits.ended_products)
    follow_products(warp, index, lanes);

  if (!operands_) operands_ = std::make_unique<std::array<host::WarpOperands, 2>>();
  auto& [values, undefined] = *operands_;
  const bool touches_memory = operation.piece_count() > 0;
  const auto addressing =
      static_cast<Lanes>(host::low_bits(std::min(operation.piece_count(), warp_size)));
  for (std::size_t i = 0; touches_memory && i < host::member_mask_source; ++i) {
    require_defined(warp, index, i, addressing, "decides an address");
    values.rows[i] = undefined.rows[i] = row_of(warp, step.sources[i]);
  }
  const int width = operation.tiles_in_a_register();
  OriginId origin = 0;
  for (std::size_t i = host::first_fragment_source; i < step.sources.size(); ++i) {
    const std::size_t tile = (i - host::first_fragment_source) * width;
    const Row& row = row_of(warp, step.sources[i]);
    for (int lane = 0; lane < warp_size; ++lane)
      host::set_lane(&values.in[tile], width, lane, row[lane]);
    std::fill_n(&undefined.in[tile], width, Tile{});
    for (Lanes rest = warp.tainted_lanes(step.sources[i]); rest != 0; rest &= rest - 1) {
      const Taint taint = warp.taint_of(step.sources[i], std::countr_zero(rest));
      host::set_lane(&undefined.in[tile], width, std::countr_zero(rest), taint.undefined);
      origin = taint.origin;
    }
  }

  if (operation.writes_memory()) {
    operation.run(values);
    operation.run(undefined);
    ++stores_;
  }
  if (touches_memory) {
    // The warp makes these accesses as one, so they follow and precede those of each of its lanes.
    block_->order.synchronize_warp(warp.number);
    origin = move_pieces(warp, index, origin);
    block_->order.synchronize_warp(warp.number);
    ++era_;
  }
  if (operation.writes_memory()) return;
  operation.run(values);
  if (origin != 0 && operation.multiplies()) {
    spread_through_product(step.form, operation, undefined);
    origin |= 1;
  } else if (origin != 0) {
    operation.run(undefined);
  }
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    const host::Register reg = step.results[i];
    warp.tainted[reg] = 0;
    for (int lane = 0; lane < warp_size; ++lane) {
      warp.rows[reg][lane] = host::get_lane(&values.out[i * width], width, lane);
      if (origin != 0)
        warp.set(reg, lane, warp.rows[reg][lane],
                 {host::get_lane(&undefined.out[i * width], width, lane), origin});
    }
  }
}

}  // namespace heddle::check
