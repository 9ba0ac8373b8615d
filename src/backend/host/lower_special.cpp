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

Source read_cluster_special(Special special, StepWriter& out) {
  using enum Special;
  const auto along = [&](Special x, int axis) {
    return static_cast<Special>(static_cast<int>(x) + axis);
  };
  const auto read = [&](Special x, int axis) { return read_special(along(x, axis), out); };
  if (special == is_explicit_cluster)
    return out.compute("setp.gt.u32", {read_special(cluster_nctarank, out), Source::constant(1)});
  if (special == cluster_nctarank) {
    const Source plane =
        out.compute("mul.lo.u32", {read(cluster_nctaid_x, 0), read(cluster_nctaid_x, 1)});
    return out.compute("mul.lo.u32", {plane, read(cluster_nctaid_x, 2)});
  }
  if (special == cluster_ctarank) {
    Source rank = read(cluster_ctaid_x, 2);
    for (const int axis : {1, 0})
      rank = out.compute("mad.lo.u32",
                         {rank, read(cluster_nctaid_x, axis), read(cluster_ctaid_x, axis)});
    return rank;
  }
  const int axis = (static_cast<int>(special) - static_cast<int>(clusterid_x)) % 3;
  const Source extent =
      out.query({.kind = Query::Kind::cluster_shape, .special = along(cluster_nctaid_x, axis)}, 32);
  if (special >= cluster_nctaid_x) return extent;
  if (special >= cluster_ctaid_x) return out.compute("rem.u32", {read(ctaid_x, axis), extent});
  return out.compute("div.u32", {read(special >= nclusterid_x ? nctaid_x : ctaid_x, axis), extent});
}

}  // namespace

Source read_special(Special special, StepWriter& out) {
  using enum Special;
  if (special <= globaltimer) return out.query({.special = special}, bits_of(special));
  if (special >= is_explicit_cluster && special <= cluster_nctarank)
    return read_cluster_special(special, out);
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
    case nsmid: return Source::constant(1);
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
