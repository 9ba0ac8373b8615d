#include "backend/host/lower_address.hpp"

#include "backend/host/lower_special.hpp"

namespace heddle::host {
namespace {

using ptx::Type;

Source number(Bits value) { return Source::constant(value); }

Source base_of(Window window, StepWriter& out) {
  return out.query({.kind = Query::Kind::window_base, .window = window}, 64);
}

/// That of the window, or for another block's shared memory `remote_base`.
Source base_for(Window window, Source address, bool is_generic, StepWriter& out) {
  if (window != Window::shared || !out.code().has_remote_addresses) return base_of(window, out);
  const Source remote = is_generic ? is_remote(address, out)
                                   : out.compute("setp.ge.u64", {address, number(block_tag(0))});
  return out.compute("selp.b64", {number(remote_base), base_of(window, out), remote});
}

}  // namespace

std::optional<Window> window_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::shared: return Window::shared;
    case ptx::Space::local: return Window::local;
    case ptx::Space::constant: return Window::constant;
    case ptx::Space::param: return Window::param;
    default: return std::nullopt;
  }
}

Source to_generic(Window window, Source address, StepWriter& out) {
  return out.compute("add.u64", {address, base_for(window, address, false, out)});
}

Source from_generic(Window window, Source address, StepWriter& out) {
  return out.compute("sub.u64", {address, base_for(window, address, true, out)});
}

Source is_remote(Source address, StepWriter& out) {
  if (!out.code().has_remote_addresses) return number(0);
  const Source offset = out.compute("sub.u64", {address, number(remote_base + block_tag(0))});
  return out.compute("setp.le.u64", {offset, number(UINT32_MAX - block_tag(0))});
}

Source is_in(Window window, Source address, StepWriter& out) {
  const Bits before = window == Window::shared ? reserved_shared_bytes : 0;
  const Source size = out.query({.kind = Query::Kind::window_size, .window = window}, 64);
  const Source start =
      out.compute("add.u64", {base_of(window, out), number(window_start - before)});
  return out.compute("setp.lt.u64", {out.compute("sub.u64", {address, start}),
                                     out.compute("add.u64", {size, number(before)})});
}

Source shared_address(Operands& operands, std::size_t index, bool is_generic, StepWriter& out) {
  const auto& address = std::get<ptx::Address>(operands[index]);
  Source base = number(0);
  if (const auto* symbol = std::get_if<ptx::Symbol>(&address.base)) {
    if (operands.window_of(*symbol) != Window::shared)
      out.refuse(ErrorCode::invalid_ptx,
                 "needs shared memory where it names '" + symbol->name + "'");
    base = operands.read(*symbol, Type::u32);
  } else if (const auto* reg = std::get_if<ptx::Register>(&address.base)) {
    base =
        is_generic
            ? out.resize(from_generic(Window::shared, operands.read(*reg, Type::u64), out), 64, 32)
            : operands.read(*reg, Type::u32);
  }
  if (address.offset == 0) return base;
  return out.compute("add.u32", {base, number(address.offset & low_bits(32))});
}

Source generic_address(Operands& operands, std::size_t index, StepWriter& out) {
  const auto& address = std::get<ptx::Address>(operands[index]);
  Source base = number(0);
  if (const auto* symbol = std::get_if<ptx::Symbol>(&address.base)) {
    base = operands.read(*symbol, Type::u64);
    if (const std::optional<Window> window = operands.window_of(*symbol))
      base = to_generic(*window, base, out);
  } else if (const auto* reg = std::get_if<ptx::Register>(&address.base)) {
    base = operands.read(*reg, Type::u64);
  }
  return address.offset == 0 ? base : out.compute("add.u64", {base, number(address.offset)});
}

void lower_cluster_address(const ptx::Form& form, Operands& operands, StepWriter& out) {
  const std::vector<Source> in = operands.inputs();
  const bool is_generic = form.space() == ptx::Space::generic;
  const int bits = bits_of(form.type());
  const Source address =
      out.resize(is_generic ? from_generic(Window::shared, in[0], out) : in[0], bits, 32);
  const Source own_rank = read_special(ptx::Special::cluster_ctarank, out);
  if (form.opcode() == ptx::Opcode::getctarank) {
    const Source tag = out.compute("shr.u32", {address, number(block_tag_shift)});
    const Source is_own = out.compute("setp.eq.u32", {tag, number(0)});
    return operands.write_results(
        {out.compute("selp.b32", {own_rank, out.compute("sub.u32", {tag, number(1)}), is_own})});
  }
  out.code().spans_cluster = true;
  const Source rank = out.compute("min.u32", {in[1], number(most_cluster_blocks)});
  const Source tag = out.compute("mad.lo.u32", {rank, number(block_tag(0)), number(block_tag(0))});
  const Source offset = out.compute("and.b32", {address, number(block_tag(0) - 1)});
  const Source is_own = out.compute("setp.eq.u32", {rank, own_rank});
  const Source mapped = out.resize(
      out.compute("selp.b32", {offset, out.compute("or.b32", {offset, tag}), is_own}), 32, bits);
  operands.write_results({is_generic ? to_generic(Window::shared, mapped, out) : mapped});
}

}  // namespace heddle::host
