#include "backend/cpu/confine.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace heddle::cpu {
namespace {

using host::BlockContext;
using host::Window;

/// What is sure to be in the window, whatever the launch.
std::uint64_t least_size(Window window, const Plan& plan) {
  const host::Code& code = *plan.graph.code;
  switch (window) {
    case Window::shared: return code.static_shared_bytes;
    case Window::local: return plan.gang.block.count() * code.frame_bytes;
    case Window::param: return code.argument_bytes;
    default: return 0;
  }
}

}  // namespace

Confinement::Confinement(Emission& out, const Operation& operation,
                         std::optional<host::Bits> highest)
    : out_(out),
      ir_(out.ir),
      operation_(operation),
      step_(*operation.step),
      near_offset_(step_.offset % host::window_reach),
      far_offset_(step_.offset - near_offset_) {
  const host::Bits bound = highest.value_or(out.values.shape(operation.sources[0]).bound);
  is_proven_ = step_.window && far_offset_ >= 0 && bound <= UINT32_MAX &&
               bound + far_offset_ <=
                   host::window_start + least_size(*step_.window, out.plan) + host::window_reach;
}

Memory Confinement::memory() const {
  if (!step_.window)
    return step_.form.space() == ptx::Space::global ? Memory::global : Memory::generic;
  if (step_.window == Window::shared) return Memory::shared;
  return step_.window == Window::local ? Memory::local : Memory::unchanging;
}

std::int64_t Confinement::readable_spread() const {
  if (step_.window) return host::window_reach;
  return out_.plan.reach == host::Reach::arena ? static_cast<std::int64_t>(host::Arena::slack) : 0;
}

Ir Confinement::context_pointer(std::size_t offset) {
  return out_.context(offset, IrType::pointer());
}

Ir Confinement::window_base() {
  if (step_.window == Window::param)
    return ir_.offset(out_.arguments, -std::int64_t{host::window_start});
  return context_pointer(offsetof(BlockContext, window_base) +
                         static_cast<std::size_t>(*step_.window) * sizeof(std::uint64_t));
}

Ir Confinement::is_admitted(const Ir& address) {
  if (is_proven_) return IrWriter::constant(IrType::integer(1), 1);
  const auto field = [&](std::size_t offset) { return out_.context(offset, address_type()); };
  if (step_.window) {
    const std::size_t limit = offsetof(BlockContext, window_limit) +
                              static_cast<std::size_t>(*step_.window) * sizeof(std::uint32_t);
    return ir_.compare("ule", address, field(limit));
  }
  return ir_.compare("ult", ir_.binary("sub", address, field(offsetof(BlockContext, arena_start))),
                     field(offsetof(BlockContext, arena_size)));
}

Ir Confinement::pointer(const Ir& address, std::int64_t spread, const std::optional<Ir>& is_used) {
  const Ir checked = ir_.binary("add", address, far_offset_);
  Ir admitted = is_admitted(checked);
  if (std::abs(spread) > host::window_reach) {
    admitted = ir_.binary("and", admitted, is_admitted(ir_.binary("add", checked, spread)));
  }
  Ir pointer = step_.window ? ir_.offset(window_base(), ir_.resize(checked, 64))
                            : ir_.cast("inttoptr", checked, IrType::pointer());
  if (!admitted.constant)
    pointer = ir_.select(admitted, pointer, context_pointer(offsetof(BlockContext, trap_address)));
  if (is_used && !is_proven_ && !is_used->constant) {
    pointer = ir_.select(*is_used, pointer, context_pointer(offsetof(BlockContext, idle_address)));
  }
  return ir_.offset(pointer, near_offset_);
}

Ir Confinement::has_stray(const Ir& addresses) {
  if (is_proven_) return IrWriter::constant(IrType::integer(1), 0);
  const auto reduce = [&](std::string_view operation, const Ir& vector) {
    return ir_.call(
        vector.type.element(),
        fmt::format("@llvm.vector.reduce.{}.{}", operation, IrWriter::suffix_of(vector.type)),
        {vector});
  };
  if (step_.window) return ir_.invert(is_admitted(reduce("umax", addresses)));
  // Many processors cannot compare vectors of 64 bits. Outside, one of the distances is negative.
  const Ir first = out_.context(offsetof(BlockContext, arena_start), address_type());
  const Ir size = out_.context(offsetof(BlockContext, arena_size), address_type());
  const Ir last = ir_.binary("add", first, ir_.binary("sub", size, 1));
  const int lanes = addresses.type.lanes;
  const Ir distances = ir_.binary("or", ir_.binary("sub", addresses, ir_.splat(first, lanes)),
                                  ir_.binary("sub", ir_.splat(last, lanes), addresses));
  return ir_.compare("slt", reduce("or", distances), 0);
}

Ir Confinement::check_all(const Ir& addresses) {
  // Offset 0 is in the padding before a window's data.
  const Ir idle = step_.window ? IrWriter::i32(0)
                               : out_.context(offsetof(BlockContext, idle_address), address_type());
  Ir checked =
      ir_.select(out_.values.to_mask(out_.values.active()),
                 ir_.binary("add", addresses, far_offset_), ir_.splat(idle, addresses.type.lanes));
  ir_.when(has_stray(checked), Odds::rare, [&] {
    out_.values.pin_results(operation_);
    out_.fail(step_, Verdict::strayed);
  });
  return checked;
}

Ir Confinement::pointers(const Ir& addresses) {
  const Ir checked = check_all(addresses);
  // The offsets are too small to be negative.
  if (step_.window) return ir_.offset(ir_.offset(window_base(), near_offset_), checked);
  return ir_.offset(ir_.cast("inttoptr", checked, IrType::pointer().times(checked.type.lanes)),
                    near_offset_);
}

std::function<std::optional<Ir>(int)> Confinement::lane_pointers(const Ir& addresses) {
  const Ir checked = check_all(addresses);
  // Loading the lanes is quicker than extracting them, which LLVM would do from its own stack.
  const Cell kept{ir_.offset(out_.services, offsetof(Services, addresses)), checked.type,
                  Memory::frame};
  ir_.store(kept, checked);
  const Ir base = step_.window ? ir_.offset(window_base(), near_offset_) : Ir{};
  return [kept, base, this](int lane) -> std::optional<Ir> {
    if (!out_.plan.gang.may_be_on(lane)) return std::nullopt;
    const Ir address = ir_.load(ir_.element_of(kept, IrWriter::i32(lane)));
    if (step_.window) return ir_.offset(base, ir_.resize(address, 64));
    return ir_.offset(ir_.cast("inttoptr", address, IrType::pointer()), near_offset_);
  };
}

}  // namespace heddle::cpu
