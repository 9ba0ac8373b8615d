#include "backend/host/lower_special.hpp"

#include "ptx/specials.hpp"

namespace heddle::host {
namespace {

using ptx::Special;

Source word_of(Source whole, bool upper, StepWriter& out) {
  return out.resize(upper ? out.compute("shr.b64", {whole, Source::constant(32)}) : whole, 64, 32);
}

/// In the units that a GPU allocates.
Source shared_bytes(std::uint32_t extra, StepWriter& out) {
  constexpr Bits unit = 128;
  const Source size = word_of(
      out.query({.kind = Query::Kind::shared_bytes, .window = Window::shared}, 64), false, out);
  const Source over = out.compute("add.u32", {size, Source::constant(extra + unit - 1)});
  return out.compute("and.b32", {over, Source::constant(low_bits(32) - (unit - 1))});
}

}  // namespace

Source read_special(Special special, StepWriter& out) {
  using enum Special;
  if (special <= globaltimer) return out.query({.special = special}, bits_of(special));
  // Each block is a cluster of its own.
  if (special >= clusterid_x && special <= nclusterid_z) {
    const int place = static_cast<int>(special) - static_cast<int>(clusterid_x);
    return read_special(static_cast<Special>(static_cast<int>(ctaid_x) + place), out);
  }
  switch (special) {
    case clock_hi: return word_of(read_special(clock64, out), true, out);
    case globaltimer_lo:
    case globaltimer_hi:
      return word_of(read_special(globaltimer, out), special == globaltimer_hi, out);
    case gridid: return out.query({.kind = Query::Kind::launch_number}, 64);
    case envreg1:
    case envreg2:  // cooperative groups read an address from these
      return word_of(out.query({.kind = Query::Kind::grid_workspace}, 64), special == envreg1, out);
    case total_smem_size: return shared_bytes(0, out);
    case aggr_smem_size: return shared_bytes(reserved_shared_bytes, out);
    case reserved_smem_offset_begin:
    case reserved_smem_offset_0: return Source::constant(window_start - reserved_shared_bytes);
    case reserved_smem_offset_1: return Source::constant(window_start - reserved_shared_bytes / 2);
    case reserved_smem_offset_end: return Source::constant(window_start);
    case reserved_smem_offset_cap: return Source::constant(reserved_shared_bytes);
    case nwarpid: return Source::constant(64);
    case nsmid:
    case cluster_nctaid_x:
    case cluster_nctaid_y:
    case cluster_nctaid_z:
    case cluster_nctarank: return Source::constant(1);
    default: return Source::constant(0);
  }
}

Source read_thread_number(StepWriter& out) {
  using enum Special;
  const Source row = out.compute("mad.lo.u32", {read_special(tid_z, out), read_special(ntid_y, out),
                                                read_special(tid_y, out)});
  return out.compute("mad.lo.u32", {row, read_special(ntid_x, out), read_special(tid_x, out)});
}

}  // namespace heddle::host
