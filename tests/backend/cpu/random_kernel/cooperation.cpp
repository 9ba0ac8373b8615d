// Barriers, exchanges through shared memory, and warp instructions.

#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test::generator {
namespace {

/// One step of a network, in which a thread works on two words of the pool that no other has.
void combine_pair(Writer& out) {
  out.emit("and.b32 %t3, <$uniform|0|1|2|3|4|5>, 7; shl.b32 %t3, 1, %t3;");
  switch (out.below(3)) {
    case 0:  // a tree
      out.emit("mov.u32 %t0, %linear; add.s32 %t1, %t0, %t3; setp.lt.$sign32 %q, %t0, %t3;");
      break;
    case 1:  // a bitonic sort
      out.emit("mov.u32 %t0, %linear; xor.b32 %t1, %t0, %t3; setp.gt.$sign32 %q, %t1, %t0;");
      break;
    default:  // a scan
      out.emit(
          "mad.lo.s32 %t0, %linear, 2, 2; mad.lo.s32 %t0, %t0, %t3, -1; sub.s32 %t1, %t0, %t3;");
      out.emit("setp.lt.$sign32 %q, %t0, <512|{}>;", pool_bytes / 4);
  }
  branch_on(out, "%q", [&] {
    out.emit("mov.u32 %s, pool; mad.lo.s32 %t0, %t0, 4, %s; mad.lo.s32 %t1, %t1, 4, %s;");
    out.emit("ld.shared.u32 %t2, [%t0]; ld.shared.u32 %t3, [%t1];");
    out.emit("setp.<gt|lt|ne>.s32 %q, %t2, %t3; add.s32 %t3, %t3, <1|%t2|%hash>;");
    const auto write = [&] { out.emit("st.shared.u32 [%t0], %t3; <st.shared.u32 [%t1], %t2;|>"); };
    out.one_in(2) ? write() : branch_on(out, "%q", write);
  });
  barrier(out);
  out.emit("mov.u32 %s, pool; mad.lo.s32 %s, %linear, 8, %s; ld.shared.v2.u32 {{%t0, %t1}}, [%s];");
  out.observe("%t0");
  out.observe("%t1");
}

/// The ladder of a reduction or a scan.
void shuffle_ladder(Writer& out) {
  const std::string mode = out.expand("<down.b32|bfly.b32|up.b32>");
  out.emit("mov.b32 %t2, %hash;");
  for (int offset = out.pick({4, 16}); offset > 0; offset /= 2) {
    out.emit("shfl.sync.{} %t1|%q, %t2, {}, {}, -1; <@%q|> add.s32 %t2, %t2, %t1;", mode, offset,
             mode == "up.b32" ? 0 : 31);
  }
  out.observe("%t2");
}

/// Neighbouring accesses may not be joined across the warp's barriers.
void exchange_in_warp(Writer& out) {
  out.emit("mov.u32 %s, slots; xor.b32 %t0, %linear, <1|2|16|21>;");
  out.emit("mad.lo.s32 %t0, %t0, 8, %s; mad.lo.s32 %s, %linear, 8, %s;");
  for (const int offset : {0, 4}) {
    out.emit("st.shared.u32 [%s+{0}], %hash; bar.warp.sync -1; ld.shared.u32 %t1, [%t0+{0}];",
             offset);
    out.observe("%t1");
  }
  out.emit("bar.warp.sync -1;");
}

}  // namespace

/// On two paths, the barrier is one that lanes come to apart.
void barrier(Writer& out) {
  if (out.one_in(8)) {
    out.emit("barrier.red.popc.u32 %t0, 0, $pred;");
    return out.observe("%t0");
  }
  if (!out.one_in(6) || !out.may_meet_apart) return out.emit("bar.sync 0;");
  branch(
      out,
      [&] {
        arithmetic(out);
        out.emit("barrier.sync 0;");
      },
      [&] {
        out.emit("barrier.sync 0;");
        arithmetic(out);
      });
}

void exchange_through_shared(Writer& out) {
  const auto write = [&] {
    (out.one_in(4) ? rearrange_fields : use_own_element)(out, Memory::pool);
  };
  if (out.one_in(3)) {
    combine_pair(out);
  } else {
    out.one_in(2) ? write() : branch(out, write);
    barrier(out);
    for (int reads = 1 + out.below(2); reads > 0; --reads) read_element(out, Memory::pool);
  }
  barrier(out);
}

void warp_step(Writer& out) {
  // A shuffle from a lane that is gone gives anything.
  const bool may_shuffle = !out.may_exit && out.threads() % 32 == 0;
  if (may_shuffle && out.one_in(5)) return exchange_in_warp(out);
  if (may_shuffle && out.one_in(3)) {
    out.emit("shr.u32 %t0, %linear, 5; setp.<eq|ne|ge>.u32 %q, %t0, 0;");
    return branch_on(out, "%q", [&] { shuffle_ladder(out); });
  }
  const std::string step = out.expand(
      may_shuffle && !out.one_in(4)
          ? "shfl.sync.<up|down|bfly|idx>.b32 %t2, <$word|%hash|$index>, "
            "<0|$small|$small|$uniform|$word|$thread>, <31|31|0|0x181f|0x101f|0x1800|7>, -1;"
          : "<vote.sync.ballot.b32 %t2, $pred|redux.sync.<add.u32|min.s32> %t2, $word|"
            "match.any.sync.b32 %t2, $word|vote.sync.<any|all>.pred %p0, $pred, -1; "
            "vote.sync.ballot.b32 %t2, %p1>, -1;");
  const auto take_step = [&] { out.emit("{}", step); };
  if (out.one_in(5) && out.may_meet_apart) {
    branch(out, take_step, [&] {
      arithmetic(out);
      take_step();
    });
  } else {
    take_step();
  }
  out.observe("%t2");
  if (out.one_in(3)) out.emit("mov.b32 $word, %t2;");
}

}  // namespace heddle::test::generator
