// What goes before and after a random kernel's statements.

#include <algorithm>
#include <utility>

#include "backend/cpu/random_kernel.hpp"
#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test {
namespace {

using namespace generator;

/// `%linear` is the thread's index in its block, and `%id` among `%all` of the grid. `%column` and
/// `%row` are its x and y in the grid, and `%step` is from 1 to 33.
constexpr std::string_view start = R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry random(.param .u64 input, .param .u64 marks, .param .u64 output, .param .u32 n) {{
.reg .b32 %r<6>, %u<2>, %t<4>, %v<{0}>, %s, %n, %step, %hash;
.reg .b32 %x, %y, %z, %lane, %linear, %id, %all, %column, %row, %width, %height, %line;
.reg .b64 %d<3>, %a<3>, %w<{0}>, %in, %marks, %out;
.reg .b16 %h;
.reg .f32 %f<2>;
.reg .pred %p<3>, %c<{0}>, %q;
ld.param.u64 %in, [input]; ld.param.u64 %marks, [marks]; ld.param.u64 %out, [output];
ld.param.u32 %n, [n]; rem.u32 %step, %n, 33; add.u32 %step, %step, 1; mov.u32 %u1, %n;
mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z; mov.u32 %lane, %laneid;
mov.u32 %width, %ntid.x; mov.u32 %height, %ntid.y; mov.u32 %t2, %ctaid.x; mov.u32 %t3, %ctaid.y;
mad.lo.u32 %line, %z, %height, %y; mad.lo.u32 %linear, %line, %width, %x;
mad.lo.u32 %column, %t2, %width, %x; mad.lo.u32 %row, %t3, %height, %y;
mov.u32 %t0, %nctaid.x; mov.u32 %t1, %nctaid.y; mov.u32 %u0, %ctaid.z; mov.u32 %all, %nctaid.z;
mad.lo.u32 %u0, %u0, %t1, %t3; mad.lo.u32 %u0, %u0, %t0, %t2; mad.lo.u32 %id, %u0, {1}, %linear;
mul.lo.u32 %all, %all, %t0; mul.lo.u32 %all, %all, %t1; mul.lo.u32 %all, %all, {1};
mov.u32 %hash, %id; mov.f32 %f0, 0f3F800000; cvt.rn.f32.u32 %f1, %x;
)";

/// Declares a shared array, and sets each word to its offset times `factor`.
void fill_shared(Writer& out, std::string_view name, int bytes, int factor) {
  out.emit(".shared .align 16 .b8 {0}[{1}];\nmul.lo.u32 %t0, %linear, 4; mov.u32 %s, {0};", name,
           bytes);
  out.emit("fill_{}: add.u32 %t1, %s, %t0; mul.lo.u32 %t2, %t0, {}; st.shared.u32 [%t1], %t2;",
           name, factor);
  out.emit("add.u32 %t0, %t0, {}; setp.lt.u32 %q, %t0, {}; @%q bra fill_{}; bar.sync 0;",
           4 * out.threads(), bytes, name);
}

/// Sets up what `body` uses, and no more.
void set_up(Writer& out, std::string_view body) {
  const auto uses = [&](std::string_view name) {
    return body.find(name) != std::string_view::npos;
  };
  for (int i = 0; i < 6; ++i) out.emit("mov.u32 %r{}, $index;", i);
  for (int i = 0; i < 3; ++i)
    out.emit("cvt.u64.u32 %d{0}, $index; setp.lt.u32 %p{0}, $index, 9;", i);
  if (uses(" own") || uses("[own")) {
    out.emit(".local .align 16 .b8 own[{}];", own_bytes);
    for (int at = 0; at < own_bytes; at += 4) out.emit("st.local.u32 [own+{0}], <{0}|%id>;", at);
  }
  if (uses("slots")) out.emit(".shared .align 8 .b8 slots[{}];", 8 * out.threads());
  if (uses("pool")) fill_shared(out, "pool", pool_bytes, 1640531527);
  if (uses("counters")) fill_shared(out, "counters", 4 * RandomKernel::zeroed_words, 0);
}

}  // namespace

RandomKernel make_random_kernel(std::uint32_t seed, int length, Meeting meeting) {
  Writer out(seed);
  out.may_meet_apart = meeting == Meeting::anywhere;
  write_statements(out, length * (6 + out.below(10)));
  if (out.text.find("counters") != std::string::npos) read_shared_counters(out);
  for (int i = 0; i < 3; ++i) out.observe("$word");
  store_hash(out);
  const std::string body = std::exchange(out.text, {});
  set_up(out, body);
  return {fmt::format(start, out.names + 1, out.threads()) + out.text + body + "ret;\n}\n",
          out.grid, out.block, static_cast<std::size_t>(out.output_bytes / 4)};
}

std::array<std::vector<std::uint32_t>, 3> arrays_for(const RandomKernel& random,
                                                     std::uint32_t seed) {
  using Words = std::vector<std::uint32_t>;
  std::mt19937 numbers(seed);
  std::array arrays = {Words(RandomKernel::input_words), Words(RandomKernel::mark_words),
                       Words(random.output_words)};
  for (Words& words : arrays) {
    for (std::uint32_t& word : words) {
      word = static_cast<std::uint32_t>(numbers());
      if (word % 4 < 2) word >>= 24;
    }
  }
  std::fill(arrays[0].end() - 32, arrays[0].end(), seed);
  std::fill_n(arrays[2].begin(), RandomKernel::zeroed_words, 0);
  return arrays;
}

}  // namespace heddle::test
