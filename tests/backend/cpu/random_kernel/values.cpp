// Statements that touch only registers.

#include <vector>

#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test::generator {

void arithmetic(Writer& out) {
  const std::string to = out.expand("$word");
  switch (out.below(15)) {
    case 0:
    case 1: return out.emit("<add|add|sub>.s32 {}, $word, $operand;", to);
    case 2: return out.emit("add.s32 {}, $index, <$edge|$small>;", to);
    case 3: return out.emit("mad.lo.s32 {}, $operand, <$small|$small|$uniform>, $operand;", to);
    case 4: return out.emit("<and|or|xor>.b32 {}, $operand, $operand;", to);
    case 5: return out.emit("<shl.b32|shr.u32|shr.s32> {}, $operand, {};", to, out.below(7));
    case 6: return out.emit("<div|rem|min|max|mul.hi>.$sign32 {}, $operand, $operand;", to);
    case 7: return out.emit("selp.b32 {}, $operand, $operand, $pred;", to);
    case 8: return out.emit("<not.b32|neg.s32|abs.s32|mov.b32> {}, $operand;", to);
    case 9:
      return out.emit("cvt.u16.u32 %h, $word; cvt.{0}32.{0}<8|16> {1}, %h;", out.expand("$sign"),
                      to);
    case 10: return out.emit("@$pred add.s32 {0}, {0}, $small;", to);
    case 11: return out.emit("add.s32 {0}, {0}, $small;", to);
    case 12: return out.emit("<shl.b32|shr.$sign32> {}, $operand, <$uniform|$word>;", to);
    case 13: return out.emit("bfe.$sign32 {}, $operand, <0|1|4|5>, <1|3|8>;", to);
    default: return out.emit("mov.b32 {}, %hash;", to);
  }
}

/// Every value stays finite, since which NaN an operation gives is not fixed.
void real_arithmetic(Writer& out) {
  const std::string to = out.expand("$real");
  switch (out.below(6)) {
    case 0:
      out.emit("cvt.rn.f32.$sign32 %t0, $word; fma.rn.f32 {0}, {0}, 0f3F000000, %t0;", to);
      break;
    case 1: out.emit("and.b32 %t0, $operand, <255|65535>; cvt.rn.f32.$sign32 {}, %t0;", to); break;
    case 2:
      out.emit("<add.rn|sub.rn|min|max>.f32 %t0, $real, $real; mul.rn.f32 {}, %t0, 0f3EE00000;",
               to);
      break;
    case 3: out.emit("cvt.rn.f32.u32 %t0, <%step|$divisor>; div.rn.f32 {}, $real, %t0;", to); break;
    case 4: out.emit("abs.f32 %t0, $real; sqrt.rn.f32 {}, %t0;", to); break;
    default: out.emit("cvt.<rzi|rzi|rni|rmi>.$sign32.f32 $word, {};", to);
  }
  out.emit("mov.b32 %t0, {};", to);
  out.observe("%t0");
}

void wide_arithmetic(Writer& out) {
  const std::string to = out.expand("$wide");
  switch (out.below(8)) {
    case 0: return out.emit("<cvt.s64.s32|cvt.u64.u32> {}, <$word|$thread>;", to);
    case 1: return out.emit("mul.wide.$sign32 {}, $word, <1|2|-1|%step>;", to);
    case 2: return out.emit("add.s64 {}, $wide, <$small|$wide>;", to);
    case 3:  // lanes before the wrap are in range, or those after it
      return out.emit(
          "add.s32 %t0, $index, 2147483640; cvt.s64.s32 {0}, %t0; "
          "add.s64 {0}, {0}, <-2147483600|2147483700>;",
          to);
    case 4: return out.emit("cvt.u32.u64 $word, {};", to);
    case 5: return out.emit("<shl.b64|shr.$sign64> {}, $wide, <1|2|5|32>;", to);
    case 6:
      return out.emit("<div.$sign64|rem.$sign64|mul.lo.s64|and.b64> {}, $wide, $divisor;", to);
    default:
      out.emit("mov.b64 {{%t0, %t1}}, {};", to);
      out.observe("%t0");
      return out.observe("%t1");
  }
}

/// In the ways that nvcc does, too: with a shift and a mask, or with a reciprocal.
void divide_index(Writer& out) {
  out.emit("mad.lo.s32 %t0, $thread, <1|1|1|2|4|8>, <0|0|$small|$uniform|$edge>;");
  switch (out.below(4)) {
    case 0: {
      const int bits = 1 + out.below(6);
      out.emit("shr.$sign32 %t1, %t0, {}; and.b32 %t2, %t0, {};", bits, (1 << bits) - 1);
      break;
    }
    case 1:
      out.emit("mul.wide.u32 %a0, %t0, -1431655765; shr.u64 %a0, %a0, <33|36>;");
      out.emit("cvt.u32.u64 %t1, %a0; mad.lo.s32 %t2, %t1, <-3|-24>, %t0;");
      break;
    default: {
      const std::string sign = out.expand("$sign");
      out.emit("div.{0}32 %t1, %t0, {1}; rem.{0}32 %t2, %t0, {1};", sign,
               out.expand("<$divisor|$divisor|%step|%n>"));
    }
  }
  out.emit(
      "<mov.b32 $word, %t1; mov.b32 $word, %t2|mad.lo.s32 $word, %t1, <$divisor|%step>, %t2>;");
}

void compare(Writer& out, std::string_view predicate) {
  switch (out.below(7)) {
    case 0: return out.emit("<and|or|xor>.pred {}, $pred, !$pred;", predicate);
    case 1: return out.emit("and.b32 %t0, %hash, 12; setp.$relation.u32 {}, %t0, 4;", predicate);
    case 2: return out.emit("setp.$relation.$sign64 {}, $wide, $small;", predicate);
    case 3: return out.emit("setp.$relation.$sign32 {}, $thread, <0|$small|$uniform>;", predicate);
    case 4: return out.emit("setp.$relation.f32 {}, $real, <$real|0f41200000>;", predicate);
    default: return out.emit("setp.$relation.$sign32 {}, $operand, $operand;", predicate);
  }
}

void keep_many_values(Writer& out, const std::function<void()>& meanwhile) {
  std::vector<std::string> values(out.pick({4, 10, 20, 36}));
  const int count = static_cast<int>(values.size());
  for (std::string& value : values) {
    value = out.fresh("%v");
    out.emit("<add.s32|xor.b32|mul.lo.s32> {}, <$operand|%hash>, {};", value, 1 + out.below(99));
  }
  const auto stir = [&] {
    for (int i = out.below(count); i < count; ++i) {
      out.emit("<add.s32|xor.b32|sub.s32> {0}, {0}, {1};", values[i], values[out.below(count)]);
    }
  };
  stir();
  meanwhile();
  stir();
  for (const std::string& value : values) out.observe(value);
}

}  // namespace heddle::test::generator
