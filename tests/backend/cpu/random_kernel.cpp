#include "backend/cpu/random_kernel.hpp"

#include <fmt/format.h>

#include <random>
#include <vector>

namespace heddle::test {
namespace {

/// `%r` registers hold anything, `%u` the same for a whole block, `%d` 64-bit indices, and `%hash`
/// all that the thread has seen. The output starts with words that threads share, and goes on with
/// regions in which each thread has 4 words of its own.
class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  RandomKernel run() {
    block_ = pick<Dim3>({{32},
                         {64},
                         {96},
                         {1},
                         {7},
                         {45},
                         {16, 4},
                         {16, 16},
                         {8, 8},
                         {32, 3},
                         {5, 3, 2},
                         {17, 3},
                         {24, 4},
                         {4, 4, 4},
                         {1, 40},
                         {48, 2},
                         {2, 16}});
    threads_ = static_cast<int>(block_.count());
    may_exit_ = below(3) == 0;
    uses_warps_ = below(3) == 0;
    prologue();
    statements(10 + below(14), 0, true);
    for (int i = 0; i < 3; ++i) observe(word());
    store("%hash");
    emit("ret;\n}}");
    return {text_, block_, shared_words + std::size_t{4} * regions_ * all_threads()};
  }

 private:
  static constexpr int shared_words = 512;

  // The standard distributions differ from one library to another.
  int below(int limit) { return static_cast<int>(random_() % limit); }

  template <class T = std::string>
  T pick(const std::vector<T>& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }

  template <class... Arguments>
  void emit(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }

  [[nodiscard]] int all_threads() const {
    return threads_ * static_cast<int>(RandomKernel::blocks);
  }
  std::string fresh(std::string_view prefix) { return fmt::format("{}{}", prefix, names_++); }
  std::string word() { return fmt::format("%r{}", below(6)); }
  std::string wide() { return fmt::format("%d{}", below(3)); }
  std::string small() {
    return pick({"1", "2", "3", "4", "5", "8", "15", "16", "31", "32", "33", "96", "-1", "-4"});
  }
  std::string edge() {
    return pick({"2147483647", "2147483630", "2147483648", "-20", "-1", "65530", "120", "0"});
  }
  std::string index() {
    return pick({"%x", "%x", "%linear", "%id", "%y", "%z", "%lane", "%n", "%u0", "%u1"});
  }
  std::string operand() { return pick({word(), word(), index(), small(), small()}); }
  std::string sign() { return pick({"s", "u"}); }

  void prologue() {
    emit(R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry random(.param .u64 input, .param .u64 output, .param .u32 n) {{
.reg .b32 %r<6>, %u<2>, %t<3>, %i<400>, %x, %y, %z, %lane, %linear, %id, %n, %hash;
.reg .b64 %d<3>, %a<2>, %in, %out;
.reg .b16 %h;
.reg .f32 %f;
.reg .pred %p<3>, %q, %c<400>;
.shared .align 16 .b32 tile[256];
.local .align 4 .b32 own[8];
ld.param.u64 %in, [input]; ld.param.u64 %out, [output]; ld.param.u32 %n, [n];
mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z; mov.u32 %lane, %laneid;
mad.lo.u32 %linear, %z, {}, %y; mad.lo.u32 %linear, %linear, {}, %x;
mov.u32 %u0, %ctaid.x; mov.u32 %u1, %n; mad.lo.u32 %id, %u0, {}, %linear;
mov.u32 %hash, %id; mov.f32 %f, 0f3F800000;)",
         block_.y, block_.x, threads_);
    for (int i = 0; i < 6; ++i) emit("mov.u32 %r{}, {};", i, index());
    for (int i = 0; i < 3; ++i)
      emit("cvt.u64.u32 %d{0}, {1}; setp.lt.u32 %p{0}, {2}, 9;", i, index(), index());
    for (int i = 0; i < 8; ++i) emit("st.local.u32 [own+{}], {};", 4 * i, i);
    publish();
    emit("bar.sync 0;");
  }

  void observe(const std::string& value) { emit("mad.lo.u32 %hash, %hash, 31, {};", value); }

  void arithmetic() {
    const std::string to = word();
    switch (below(13)) {
      case 0:
      case 1: return emit("{}.s32 {}, {}, {};", pick({"add", "add", "sub"}), to, word(), operand());
      case 2: return emit("add.s32 {}, {}, {};", to, index(), pick({edge(), small()}));
      case 3: return emit("mad.lo.s32 {}, {}, {}, {};", to, operand(), small(), operand());
      case 4:
        return emit("{}.b32 {}, {}, {};", pick({"and", "or", "xor"}), to, operand(), operand());
      case 5:
        return emit("{} {}, {}, {};", pick({"shl.b32", "shr.u32", "shr.s32"}), to, operand(),
                    below(7));
      case 6:
        return emit("{}.{}32 {}, {}, {};", pick({"div", "rem", "min", "max"}), sign(), to,
                    operand(), operand());
      case 7: return emit("selp.b32 {}, {}, {}, %p{};", to, operand(), operand(), below(3));
      case 8: return emit("{} {}, {};", pick({"not.b32", "neg.s32", "mov.b32"}), to, operand());
      case 9:
        return emit("cvt.u16.u32 %h, {0}; cvt.{1}32.{1}{2} {3}, %h;", word(), sign(),
                    pick({"8", "16"}), to);
      case 10: return emit("@%p{} add.s32 {}, {}, {};", below(3), to, to, small());
      case 11: return emit("add.s32 {}, {}, {};", to, to, small());
      default:
        emit("cvt.rn.f32.s32 %t0, {}; fma.rn.f32 %f, %f, 0f3F000000, %t0; mov.b32 %t0, %f;",
             word());
        return observe("%t0");
    }
  }

  void wide_arithmetic() {
    const std::string to = wide();
    switch (below(6)) {
      case 0: return emit("cvt.{0}64.{0}32 {1}, {2};", sign(), to, word());
      case 1: return emit("mul.wide.{}32 {}, {}, {};", sign(), to, word(), pick({"1", "2", "-1"}));
      case 2: return emit("add.s64 {}, {}, {};", to, wide(), pick({small(), wide()}));
      case 3:  // lanes before the wrap are in range, or those after it
        return emit("add.s32 %t0, {}, 2147483640; cvt.s64.s32 {}, %t0; add.s64 {}, {}, {};",
                    index(), to, to, to, pick({"-2147483600", "2147483700"}));
      case 4: return emit("cvt.u32.u64 {}, {};", word(), to);
      default:
        emit("mov.b64 {{%t0, %t1}}, {};", to);
        observe("%t0");
        return observe("%t1");
    }
  }

  void compare(const std::string& to) {
    const std::string relation = pick({"lt", "le", "gt", "ge", "eq", "ne"});
    switch (below(5)) {
      case 0:
        return emit("{}.pred {}, %p{}, !%p{};", pick({"and", "or", "xor"}), to, below(3), below(3));
      case 1: return emit("and.b32 %t0, %hash, 12; setp.{}.u32 {}, %t0, 4;", relation, to);
      case 2: return emit("setp.{}.{}64 {}, {}, {};", relation, sign(), to, wide(), small());
      default: return emit("setp.{}.{}32 {}, {}, {};", relation, sign(), to, operand(), operand());
    }
  }

  /// The address is made before the bounds check, so lanes that are off hold wild ones.
  void access_by_index() {
    const std::string at = wide();
    if (below(2) == 0) {
      emit("{}.{}32 %t0, {}, {};", pick({"add", "add", "min", "max"}), sign(), word(),
           pick({"0", small(), edge(), "%n"}));
      emit("cvt.{0}64.{0}32 {1}, %t0;", sign(), at);
    }
    if (below(4) == 0) {
      emit("mad.lo.s64 %a0, {0}, 4, %out; cvt.u32.u64 %t0, {0}; setp.lt.u64 %q, {0}, 500;", at);
      return emit("@%q st.global.u32 [%a0], %t0;");
    }
    const int bytes = pick<int>({1, 2, 4, 4, 4, 8, 16});
    emit("mad.lo.s64 %a0, {0}, {1}, %in; setp.lt.u64 %q, {0}, {2};", at, bytes,
         4 * RandomKernel::input_words / bytes);
    if (bytes <= 4) return emit("@%q ld.global.{}{} {}, [%a0];", sign(), 8 * bytes, word());
    emit("@%q ld.global.{};",
         bytes == 8 ? "v2.u32 {%r0, %r3}, [%a0]" : "v4.u32 {%r1, %r2, %r4, %r5}, [%a0]");
  }

  void store(const std::string& value) {
    const int bytes = pick<int>({1, 2, 4, 4, 4, 8, 16});
    const int stride = std::max(bytes, pick<int>({1, 1, 1, 8, 16}));
    const std::string place = below(5) == 0 ? "%t0" : "%id";
    emit("sub.s32 %t0, {}, %id; mul.wide.s32 %a0, {}, {}; add.s64 %a0, %a0, %out;",
         all_threads() - 1, place, stride);
    const int offset = 4 * (shared_words + 4 * regions_++ * all_threads());
    if (bytes <= 4) return emit("st.global.u{} [%a0+{}], {};", 8 * bytes, offset, value);
    if (bytes == 8) return emit("st.global.v2.u32 [%a0+{}], {{{}, %hash}};", offset, value);
    emit("st.global.v4.u32 [%a0+{}], {{{}, %hash, %x, 7}};", offset, value);
  }

  void other_memory() {
    switch (below(3)) {
      case 0:
        return emit(
            "and.b32 %t0, {}, 7; mad.wide.u32 %a0, %t0, 4, %out; red.global.add.u32 [%a0+2000], "
            "%hash;",
            word());
      case 1: return emit("st.local.u32 [own+{}], {};", 4 * below(8), word());
      default:
        emit("mov.u64 %a1, own; and.b32 %t0, {}, 7; mad.wide.u32 %a0, %t0, 4, %a1;", operand());
        return emit("{} {}, [%a0];", pick({"ld.local.u32", "cvta.local.u64 %a0, %a0; ld.u32"}),
                    word());
    }
  }

  void publish() {
    emit("mov.u32 %t0, tile; mad.lo.u32 %t0, %linear, 4, %t0; st.shared.u32 [%t0], %hash;");
  }

  /// On two paths, the barrier is one that lanes come to apart.
  void barrier() {
    if (below(6) == 0) {
      emit("barrier.red.popc.u32 %t0, 0, %p{};", below(3));
      return observe("%t0");
    }
    if (below(4) != 0) return emit("bar.sync 0;");
    branch(
        [&] {
          arithmetic();
          emit("barrier.sync 0;");
        },
        [&] {
          emit("barrier.sync 0;");
          arithmetic();
        });
  }

  void exchange_through_shared() {
    branch([&] { publish(); }, [] {});
    barrier();
    const std::string at = pick({word(), "%linear"});
    emit("add.s32 %t1, {}, {}; mov.u32 %t0, tile; mad.lo.u32 %t0, %t1, 4, %t0;", at, small());
    emit("setp.lt.u32 %q, %t1, {}; @%q ld.shared.u32 {}, [%t0];", threads_, word());
    barrier();
  }

  void warp_step() {
    // A shuffle from a lane that is gone gives anything.
    const bool may_shuffle = !may_exit_ && threads_ % 32 == 0;
    const std::string step =
        may_shuffle && below(3) != 0
            ? fmt::format("shfl.sync.{}.b32 %t2, {}, {}, {}, -1;",
                          pick({"up", "down", "bfly", "idx"}), word(),
                          pick({small(), "%u1", word()}), pick({"31", "31", "0", "0x181f"}))
            : pick({"vote.sync.ballot.b32 %t2, %p0, -1;", "redux.sync.add.u32 %t2, %r1, -1;",
                    "match.any.sync.b32 %t2, %r2, -1;"});
    if (below(4) == 0) {
      branch([&] { emit("{}", step); },
             [&] {
               arithmetic();
               emit("{}", step);
             });
    } else {
      emit("{}", step);
    }
    observe("%t2");
  }

  template <class Then, class Else>
  void branch_on(const std::string& condition, Then then, Else otherwise) {
    const std::string other = fresh("else");
    const std::string end = fresh("end");
    emit("@!{} bra {};", condition, other);
    then();
    emit("bra {};\n{}:", end, other);
    otherwise();
    emit("{}:", end);
  }

  template <class Then, class Else>
  void branch(Then then, Else otherwise) {
    compare("%q");
    branch_on("%q", then, otherwise);
  }

  /// The same for the whole block, though sometimes no analysis could tell.
  std::string block_wide_word() {
    if (below(2) == 0) return pick({"%u0", "%u1"});
    emit("mad.wide.u32 %a0, %lane, 4, %in; ld.global.u32 %t1, [%a0+{}];",
         4 * (RandomKernel::input_words - 32));
    emit("add.u32 %t1, %t1, %u0;");
    return "%t1";
  }

  void conditional(int depth, bool together) {
    together = together && below(2) == 0;
    const auto body = [&] { statements(below(4), depth + 1, together); };
    if (!together) return branch(body, body);
    emit("and.b32 %t0, {}, 1; setp.eq.u32 %q, %t0, 0;", block_wide_word());
    branch_on("%q", body, body);
  }

  void loop(int depth, bool together) {
    together = together && below(2) == 0;
    const int number = loops_++;
    const std::string top = fresh("top");
    const std::string middle = fresh("middle");
    const std::string end = fresh("end");
    const bool is_strided = !together && below(2) == 0;
    const bool polls = depth == 0 && !together && below(4) == 0;
    if (is_strided) {
      emit("mov.u32 %i{}, %linear;", number);
    } else {
      emit("and.b32 %i{}, {}, {};", number, together ? block_wide_word() : operand(),
           polls ? 127 : 3);
    }
    const auto maybe_jump = [&](const std::string& to) {
      if (together || below(3) != 0) return;
      compare("%q");
      emit("@%q bra {};", to);
    };
    maybe_jump(middle);  // which makes the loop irreducible
    emit("{}:", top);
    if (is_strided) emit("mov.u32 {}, %i{};", word(), number);
    if (polls) emit("ld.volatile.global.u32 %t0, [%in];");
    statements(1 + below(3), depth + 1, together);
    maybe_jump(end);
    emit("{}:", middle);
    statements(below(3), depth + 1, together);
    if (together) emit("add.u32 %u1, %u1, 1;");
    if (is_strided) {
      emit("add.u32 %i{0}, %i{0}, {1}; setp.lt.u32 %c{0}, %i{0}, %n;", number,
           std::max(threads_, 30));
    } else {
      emit("add.s32 %i{0}, %i{0}, -1; setp.ge.s32 %c{0}, %i{0}, 0;", number);
    }
    emit("@%c{} bra {};\n{}:", number, top, end);
    if (is_strided) emit("mov.u32 {}, %i{};", word(), number);
  }

  /// `together` says that all threads of the block that have not exited come here.
  void statements(int count, int depth, bool together) {
    for (int i = 0; i < count; ++i) {
      const int kind = below(depth < 3 ? 22 : 18);
      if (kind < 5) arithmetic();
      if (kind == 5 || kind == 6) wide_arithmetic();
      if (kind == 7) compare(fmt::format("%p{}", below(3)));
      if (kind == 8 || kind == 9 || kind == 10) access_by_index();
      if (kind == 11) store(word());
      if (kind == 12) observe(word());
      if (kind == 13) other_memory();
      if (kind == 14 && together) barrier();
      if (kind == 15 && together) exchange_through_shared();
      if (kind == 16 && together && uses_warps_) warp_step();
      if (kind == 17 && may_exit_)
        branch(
            [&] {
              store("%hash");
              emit("@%p0 ret;");
            },
            [] {});
      if (kind == 18 || kind == 19) conditional(depth, together);
      if (kind == 20 || kind == 21) loop(depth, together);
    }
  }

  std::mt19937 random_;
  std::string text_;
  Dim3 block_;
  int threads_ = 0;
  bool may_exit_ = false;
  bool uses_warps_ = false;
  int names_ = 0;
  int loops_ = 0;
  int regions_ = 0;
};

}  // namespace

RandomKernel make_random_kernel(std::uint32_t seed) { return Generator(seed).run(); }

}  // namespace heddle::test
