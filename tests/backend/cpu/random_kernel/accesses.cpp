// Loads and stores. An address is mostly made before its bounds check, so that lanes which are off
// hold wild ones.

#include <algorithm>
#include <array>
#include <vector>

#include "backend/cpu/random_kernel.hpp"
#include "backend/cpu/random_kernel/one_access.hpp"

namespace heddle::test::generator {
namespace {

/// An array element of `size` fields of one shape, and those that are used.
struct Element {
  Shape shape;
  int size = 1;
  std::vector<int> offsets;

  [[nodiscard]] int bytes() const { return size * shape.bytes(); }
};

Element any_element(Writer& out, int most_bytes) {
  Element element{any_shape(out)};
  const int size = out.one_in(4) ? 2 + out.below(32) : out.pick({1, 1, 1, 1, 2, 2, 3, 3, 4, 7, 8});
  element.size = std::clamp(most_bytes / element.shape.bytes(), 1, size);
  const bool is_whole = element.size * element.shape.parts <= 8 && !out.one_in(3);
  const int used = is_whole ? element.size : 1 + out.below(std::min(element.size, 3));
  for (int i = 0; i < used; ++i) {
    element.offsets.push_back((is_whole ? i : out.below(element.size)) * element.shape.bytes());
  }
  return element;
}

/// Sets `%t0` so that, in some gang, it is likely to pass an end of [0, count).
void any_index(Writer& out, int count) {
  // A gang that is all on may end at the last element, and must read no further.
  if (out.one_in(4)) {
    return out.emit("<add.s32 %t0, %linear, <{}|{}|{}>|sub.s32 %t0, <{}|31>, %linear>;",
                    count - out.threads(), count - 32, count - 8, count - 1);
  }
  out.emit(
      "mad.lo.s32 %t0, <$thread|$thread|$thread|$word|$index>, <1|1|1|1|-1|%step>, "
      "<0|0|-3|-20|$uniform|{}|{}>;",
      count - 5, count - 40);
  switch (out.below(14)) {
    case 0: return out.emit("xor.b32 %t0, %t0, <1|2|3|4|8|16|31|32|$uniform>;");
    case 1: return out.emit("<div|rem>.$sign32 %t0, %t0, <$divisor|%step>;");
    case 2: return out.emit("<shr.u32|and.b32> %t0, %t0, <1|2|3|7|28>;");
    case 3: return out.emit("max.s32 %t0, %t0, 0; min.s32 %t0, %t0, {};", count - 1);
    case 4: return out.emit("<add|min|max>.$sign32 %t0, $word, <0|$small|$edge|%n>;");
    case 5: return out.emit("rem.u32 %t0, %hash, {};", count + 2);
    case 6: return out.emit("mad.lo.s32 %t0, <%y|%row>, <16|33|%step|%n>, %t0;");
    default: return;
  }
}

/// Picks an element of the `bytes` of `memory`, and has `use` do its accesses if it is in range.
/// The first or the last field that is used may lie at the very end of the memory.
void with_any_element(Writer& out, Memory memory, int bytes, const Element& element,
                      const std::function<void(const Address&, std::string_view)>& use) {
  const auto [first, last] = std::ranges::minmax(element.offsets);
  const int span = last - first + element.shape.bytes();
  const int count = (bytes - span) / element.bytes() + 1;
  const bool is_wide = out.one_in(4);
  any_index(out, count);
  if (is_wide) {
    out.emit("<cvt.s64.s32 %a1, %t0|cvt.u64.u32 %a1, %t0|mov.b64 %a1, $wide>;");
    out.emit("setp.lt.u64 %q, %a1, {};", count);
  } else {
    out.emit("setp.lt.u32 %q, %t0, {};", count);
  }
  Address at = address_of(out, memory, std::to_string(element.bytes()), is_wide);
  at.offset = (out.one_in(3) ? 0 : (bytes - span) % element.bytes()) - first;
  if (out.one_in(2)) return use(at, "@%q");
  branch_on(out, "%q", [&] { use(at, ""); });
}

/// Sets `%t0` to a number that is each thread's own, and gives a bound on it.
int own_index(Writer& out, std::string_view thread, int count) {
  switch (out.below(8)) {
    case 0: out.emit("sub.s32 %t0, {}, {};", count - 1, thread); return count;
    case 1: out.emit("xor.b32 %t0, {}, <1|3|4|8|16|21|32|%step>;", thread); return count + 64;
    case 2: {  // as in a transpose
      const int columns = out.pick({4, 16, 24, 32});
      const int rows = count / columns + 1;
      out.emit("rem.u32 %t0, {0}, {1}; div.u32 %t1, {0}, {1}; mad.lo.s32 %t0, %t0, {2}, %t1;",
               thread, columns, rows);
      return columns * rows;
    }
    default: out.emit("mov.u32 %t0, {};", thread); return count;
  }
}

}  // namespace

void read_element(Writer& out, Memory memory) {
  const int bytes = memory == Memory::pool ? pool_bytes : 4 * RandomKernel::input_words;
  Element element = any_element(out, bytes / 8);
  if (out.one_in(5)) {  // as in a stencil, the fields reach into the next elements
    element.size = 1 + out.below(element.size);
  }
  with_any_element(out, memory, bytes, element, [&](const Address& at, std::string_view guard) {
    for (const int offset : element.offsets) load(out, at, offset, element.shape, guard);
  });
}

/// What is written depends only on where, so threads may write the same place.
void leave_mark(Writer& out) {
  const int parts = out.pick({1, 1, 1, 2, 4});
  const Element element{{4, parts}, out.pick({1, 1, 1, 2, 3, 9, 33}), {0}};
  const auto mark = [&](const Address& at, std::string_view guard) {
    out.emit("sub.s64 %a1, %a0, %marks; cvt.u32.u64 %t0, %a1; add.s32 %t0, %t0, {};", at.offset);
    out.emit("add.s32 %t1, %t0, 4; add.s32 %t2, %t0, 8; add.s32 %t3, %t0, 12;");
    const char* form = parts == 1 ? "u32" : parts == 2 ? "v2.u32" : "v4.u32";
    const char* values = parts == 1 ? "%t0" : parts == 2 ? "{%t0, %t1}" : "{%t0, %t1, %t2, %t3}";
    out.emit("{} st{}.{} [%a0+{}], {};", guard, at.space, form, at.offset, values);
  };
  with_any_element(out, Memory::marks, 4 * RandomKernel::mark_words, element, mark);
}

void use_own_element(Writer& out, Memory memory) {
  const bool is_shared = memory == Memory::pool;
  const int count =
      own_index(out, is_shared ? "%linear" : "%id", is_shared ? out.threads() : out.all_threads());
  const Element element = any_element(out, is_shared ? pool_bytes / count : 132);
  const bool has_step = !is_shared && element.bytes() <= 16 && out.one_in(5);
  if (has_step) out.emit("mul.lo.s32 %t0, %t0, %step;");
  Address at = address_of(out, memory, std::to_string(element.bytes()));
  at.offset = is_shared ? 0 : out.reserve(count * element.bytes() * (has_step ? 33 : 1));

  if (out.one_in(3)) {
    for (const int offset : element.offsets) load(out, at, offset, element.shape);
  }
  const std::string guard = out.expand("<|||@$pred>");
  for (const int offset : element.offsets) {
    store(out, at, offset, element.shape, guard);
    if (!out.one_in(5)) continue;
    // An access that the stores cannot be moved past, at times through another register.
    Address alias = at;
    if (at.base == "%a0" && out.one_in(2)) {
      out.emit("shr.u32 %t1, %n, 8; mad.wide.u32 %a1, %t1, 16, %a0;");
      alias.base = "%a1";
    }
    const int other = element.offsets[out.below(static_cast<int>(element.offsets.size()))];
    const Shape part{out.one_in(2) ? 1 : element.shape.part_bytes};
    (out.one_in(2) ? load : store)(out, alias, other, part, "");
  }
}

void rearrange_fields(Writer& out, Memory memory) {
  const bool is_shared = memory == Memory::pool;
  const int count =
      own_index(out, is_shared ? "%linear" : "%id", is_shared ? out.threads() : out.all_threads());
  const int size = out.pick({1, 2, 4, 4, 4, 8});
  const int fields = 2 + out.below(is_shared ? 5 : 16);
  const int offset = is_shared ? 0 : out.reserve(count * fields * size);
  // Two registers hold the address, though no analysis could tell.
  const Address first = address_of(out, memory, std::to_string(fields * size));
  const bool is_narrow = first.base == "%s";
  std::array<Address, 2> names = {Address{first.space, is_narrow ? "%t3" : "%a1", offset}};
  out.emit("mov.b{} {}, {};", is_narrow ? 32 : 64, names[0].base, first.base);
  out.emit("shr.u32 %t1, %n, 8; add.s32 %t0, %t0, %t1;");
  names[1] = address_of(out, memory, std::to_string(fields * size));
  names[1].offset = offset;

  for (int runs = 2 + out.below(3); runs > 0; --runs) {
    const Address& at = names.at(out.one_in(3) ? 1 : 0);
    const auto access = out.one_in(2) ? load : store;
    const int step = out.pick({1, 1, 1, fields - 1});
    const Shape shape{out.one_in(8) ? 1 : size};
    int field = out.below(fields);
    for (int left = 1 + out.below(std::min(fields, 6)); left > 0; --left) {
      access(out, at, field * size, shape, "");
      field = (field + step) % fields;
    }
  }
}

void use_local_array(Writer& out) {
  const Shape shape = out.one_in(2) ? Shape{} : any_shape(out);
  const int count = own_bytes / shape.bytes();
  Address at{".local", "own", out.below(count) * shape.bytes()};
  if (out.indexes_locals && !out.one_in(4)) {
    out.emit("and.b32 %t0, <$uniform|$uniform|$word|$thread>, {};", count - 1);
    at = address_of(out, Memory::own, std::to_string(shape.bytes()));
  }
  const std::string guard = out.expand("<||@$pred>");
  (out.one_in(2) ? load : store)(out, at, 0, shape, guard);
}

/// As in a sparse product, or in a loop over the features of a thread's own row.
void sweep_row(Writer& out) {
  const std::string top = out.fresh("row");
  const std::string end = out.fresh("end");
  out.emit(
      "<and.b32 %t0, <$word|%hash>, 511|and.b32 %t0, $thread, 15; mul.lo.s32 %t0, %t0, "
      "<12|%step>>;");
  out.emit("and.b32 %t3, <$word|%hash|$thread|$uniform>, <7|31>; add.s32 %t3, %t3, %t0;");
  out.emit("mad.wide.s32 %a1, %t0, 4, %in; setp.ge.s32 %q, %t0, %t3; @%q bra {};", end);
  out.emit("{}: <mad.wide.s32 %a1, %t0, 4, %in;|> ld.global.u32 %t1, [%a1];", top);
  if (out.one_in(2)) {
    out.emit("and.b32 %t2, %t1, {}; mad.wide.s32 %a0, %t2, 4, %in; ld.global.u32 %t1, [%a0];",
             RandomKernel::input_words - 1);
  }
  out.observe("%t1");
  out.emit("add.s64 %a1, %a1, 4; add.s32 %t0, %t0, 1; setp.lt.s32 %q, %t0, %t3; @%q bra {};\n{}:",
           top, end);
}

void store_hash(Writer& out) {
  out.emit("mad.wide.u32 %a0, %id, 4, %out; st.global.u32 [%a0+{}], %hash;",
           out.reserve(4 * out.all_threads()));
}

void grid_stride_loop(Writer& out, const std::function<void()>& body) {
  const int bits = out.pick({32, 64, 64});
  const std::string index = out.fresh(bits == 64 ? "%w" : "%v");
  const std::string top = out.fresh("stride");
  const std::string end = out.fresh("end");
  const int scale = out.all_threads() / 32 + 1;
  const int offset = out.reserve(4 * scale * static_cast<int>(RandomKernel::most_n));
  const auto test = [&] {
    out.emit("mul.{} {}, %n, {};", bits == 64 ? "wide.u32" : "lo.u32", bits == 64 ? "%a1" : "%t0",
             scale);
    out.emit("setp.lt.$sign{} %q, {}, {};", bits, index, bits == 64 ? "%a1" : "%t0");
  };
  const auto point = [&] {
    out.emit("{} %a0, {}, 4, %out;", bits == 64 ? "mad.lo.s64" : "mad.wide.s32", index);
  };
  out.emit("cvt.u{}.u32 {}, %id;", bits, index);
  test();
  out.emit("@!%q bra {};\n{}:", end, top);
  point();
  load(out, {".global", "%a0", offset}, 0, {});
  body();
  point();
  store(out, {".global", "%a0", offset}, 0, {});
  out.emit("cvt.u{0}.u32 {1}, %all; add.s{0} {2}, {2}, {1};", bits, bits == 64 ? "%a1" : "%t0",
           index);
  test();
  out.emit("@%q bra {};\n{}:", top, end);
}

}  // namespace heddle::test::generator
