#include "backend/cpu/confine.hpp"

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

Confinement::Confinement(Emission& out, const Operation& operation)
    : out_(out),
      ir_(out.ir),
      step_(*operation.step),
      near_offset_(step_.offset % host::window_reach),
      far_offset_(step_.offset - near_offset_) {
  const host::Bits bound = out.values.shape(operation.sources[0]).bound;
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
  if (is_proven_) return IrWriter::constant(IrType::integer(1, address.type.lanes), 1);
  const auto field = [&](std::size_t offset) {
    const Ir value = out_.context(offset, address_type());
    return address.type.lanes == 0 ? value : ir_.splat(value, address.type.lanes);
  };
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

Ir Confinement::pointers(const Ir& addresses) {
  GangValues& values = out_.values;
  const Ir checked = ir_.binary("add", addresses, far_offset_);
  const Ir strays = ir_.binary("and", ir_.invert(ir_.as(is_admitted(checked), values.set_type())),
                               values.active());
  ir_.when(ir_.compare("ne", strays, 0), Odds::rare, [&] { out_.fail(step_, Verdict::strayed); });
  const Ir mask = values.to_mask(values.active());
  if (step_.window) {
    // Offset 0 is in the padding before the window's data. The offsets are too small to be
    // negative.
    const Ir offsets = ir_.select(mask, checked, IrWriter::constant(checked.type, 0));
    return ir_.offset(ir_.offset(window_base(), near_offset_), offsets);
  }
  const Ir idle = ir_.splat(out_.context(offsetof(BlockContext, idle_address), address_type()),
                            addresses.type.lanes);
  return ir_.offset(ir_.cast("inttoptr", ir_.select(mask, checked, idle),
                             IrType::pointer().times(addresses.type.lanes)),
                    near_offset_);
}

}  // namespace heddle::cpu
