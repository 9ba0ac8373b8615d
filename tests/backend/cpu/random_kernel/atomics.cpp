// Atomics, used so that their order cannot show.

#include <array>

#include "backend/cpu/random_kernel.hpp"
#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test::generator {
namespace {

/// The counters that one operation updates, at the start of the output and in the shared array
/// `counters`.
struct Counters {
  std::string_view operation;
  int bytes = 4;
  bool result_is_used = false;
};

constexpr int counters_bytes = 64;
constexpr auto all_counters = std::to_array<Counters>({{"add.u32"},
                                                       {"add.u32"},
                                                       {"min.s32"},
                                                       {"max.u32"},
                                                       {"or.b32"},
                                                       {"xor.b32"},
                                                       {"add.f32"},
                                                       {"add.u64", 8},
                                                       {"add.f64", 8},
                                                       {"add.u32", 4, true},
                                                       {"add.u32", 4, true},
                                                       {"max.s32", 4, true},
                                                       {"xor.b32", 4, true},
                                                       {"add.f32", 4, true}});
constexpr int tally_offset = counters_bytes * all_counters.size();
static_assert(tally_offset < 4 * RandomKernel::zeroed_words);

}  // namespace

void update_counter(Writer& out) {
  const int row = out.below(all_counters.size());
  const auto [operation, bytes, result_is_used] = all_counters.at(row);
  out.emit("and.b32 %t0, <0|$uniform|$thread|$word|%hash|%y>, {};", counters_bytes / bytes - 1);
  const bool is_shared = out.one_in(2);
  if (is_shared) {
    out.emit("mov.u32 %s, counters; mad.lo.u32 %s, %t0, {}, %s;", bytes);
  } else {
    out.emit("mad.wide.u32 %a0, %t0, {}, %out;", bytes);
  }
  const std::string_view space = is_shared ? "shared" : "global";
  const std::string at = fmt::format("[{}+{}]", is_shared ? "%s" : "%a0", counters_bytes * row);

  const std::string_view value = bytes == 8 ? "%a1" : "%t1";
  out.emit("mov.b32 %t1, <1|$uniform|$word|%hash|$thread>;");
  if (operation.find(".f") != std::string_view::npos) {
    // Of -1, 0, 1 and 2, so that every sum is exact.
    out.emit("and.b32 %t1, %t1, 3; add.s32 %t1, %t1, -1; cvt.rn.f{}.s32 {}, %t1;", 8 * bytes,
             value);
  } else if (bytes == 8) {
    out.emit("mul.wide.s32 %a1, %t1, 1000003;");
  }
  if (!result_is_used) {
    return out.emit("<||@$pred> <red.{0}.{1}|atom.{0}.{1} {2},> {3}, {4};", space, operation,
                    bytes == 8 ? "%a2" : "%t2", at, value);
  }
  // Over any true order of the updates, the differences of the squares have the same sum.
  out.emit("atom.{0}.{1} %t2, {2}, %t1; {1} %t3, %t2, %t1;", space, operation, at);
  out.emit("mul.lo.u32 %t2, %t2, %t2; mul.lo.u32 %t3, %t3, %t3; sub.u32 %t3, %t3, %t2;");
  out.emit("red.global.add.u32 [%out+{}], %t3;", tally_offset);
}

void update_own_word(Writer& out) {
  const int stride = out.pick({4, 4, 12});
  out.emit("mad.wide.u32 %a0, %id, {}, %out;", stride);
  const int offset = out.reserve(stride * out.all_threads());
  if (out.one_in(4)) {
    out.emit("ld.global.u32 %t0, [%a0+{}]; @$pred add.u32 %t0, %t0, 1;", offset);
    out.emit("atom.global.cas.b32 %t1, [%a0+{}], %t0, $operand;", offset);
  } else {
    out.emit(
        "atom.global.<add.u32|and.b32|exch.b32|min.$sign32|inc.u32|dec.u32> %t1, [%a0+{}], "
        "$operand;",
        offset);
  }
  out.observe("%t1");
}

void read_shared_counters(Writer& out) {
  const std::string top = out.fresh("counter");
  out.emit("bar.sync 0; mov.u32 %s, counters; add.u32 %t1, %s, {};", tally_offset);
  out.emit("{}: ld.shared.u32 %t0, [%s];", top);
  out.observe("%t0");
  out.emit("add.u32 %s, %s, 4; setp.lt.u32 %q, %s, %t1; @%q bra {}; bar.sync 0;", top);
}

}  // namespace heddle::test::generator
