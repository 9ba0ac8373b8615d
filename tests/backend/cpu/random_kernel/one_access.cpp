#include "backend/cpu/random_kernel/one_access.hpp"

namespace heddle::test::generator {

Address address_of(Writer& out, Memory memory, std::string_view stride, bool is_wide) {
  const bool is_generic = out.one_in(6);
  std::string space = ".global";
  std::string start = memory == Memory::input ? "%in" : memory == Memory::marks ? "%marks" : "%out";
  if (memory == Memory::pool && !is_generic && !is_wide) {
    out.emit("mov.u32 %s, pool; mad.lo.s32 %s, %t0, {}, %s;", stride);
    return {".shared", "%s"};
  }
  if (memory == Memory::pool || memory == Memory::own) {
    space = memory == Memory::pool ? ".shared" : ".local";
    start = "%a2";
    out.emit("mov.u64 %a2, {};", memory == Memory::pool ? "pool" : "own");
    if (is_generic) out.emit("cvta{}.u64 %a2, %a2;", space);
  }
  if (is_wide) {
    out.emit("mul.lo.s64 %a0, %a1, {};", stride);
  } else {
    out.emit("<mul.wide.$sign32 %a0, %t0, {0}|mul.lo.s32 %t1, %t0, {0}; cvt.s64.s32 %a0, %t1>;",
             stride);
  }
  out.emit("add.s64 %a0, {}, %a0;", start);
  return {is_generic ? "" : space, "%a0"};
}

Shape any_shape(Writer& out) {
  return out.pick<Shape>({{1, 1},
                          {2, 1},
                          {4, 1},
                          {4, 1},
                          {4, 1},
                          {4, 1},
                          {8, 1},
                          {4, 2},
                          {4, 4},
                          {4, 4},
                          {1, 4},
                          {2, 2},
                          {8, 2}});
}

void load(Writer& out, const Address& at, int offset, Shape shape, std::string_view guard) {
  const int first = out.below(6);
  std::string to;
  for (int i = 0; i < shape.parts; ++i) {
    to += i == 0 ? "" : ", ";
    to += shape.part_bytes == 8 ? fmt::format("%d{}", (first + i) % 3)
                                : fmt::format("%r{}", (first + i) % 6);
  }
  const std::string from = fmt::format("[{}+{}]", at.base, at.offset + offset);
  if (shape.parts == 1) {
    out.emit("{} ld{}.$sign{} {}, {};", guard, at.space, 8 * shape.part_bytes, to, from);
  } else {
    out.emit("{} ld{}.v{}.u{} {{{}}}, {};", guard, at.space, shape.parts, 8 * shape.part_bytes, to,
             from);
  }
  for (int i = 0; i < shape.parts; ++i) {
    if (shape.part_bytes == 8) {
      out.emit("mov.b64 {{%t1, %t2}}, %d{}; add.s32 %t1, %t1, %t2;", (first + i) % 3);
      out.observe("%t1");
    } else if (!out.one_in(4)) {
      out.observe(fmt::format("%r{}", (first + i) % 6));
    }
  }
}

void store(Writer& out, const Address& at, int offset, Shape shape, std::string_view guard) {
  const std::string_view part =
      shape.part_bytes == 8 ? "$wide" : "<%hash|%hash|$word|$word|$index>";
  std::string from(part);
  for (int i = 1; i < shape.parts; ++i) from.append(", ").append(part);
  if (shape.parts > 1) from = "{" + from + "}";
  out.emit("{} st{}{}.u{} [{}+{}], {};", guard, at.space,
           shape.parts > 1 ? fmt::format(".v{}", shape.parts) : "", 8 * shape.part_bytes, at.base,
           at.offset + offset, from);
}

}  // namespace heddle::test::generator
