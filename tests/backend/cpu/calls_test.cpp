// Calls of the module's own functions, and of those that CUDA provides.

#include <fmt/format.h>

#include <algorithm>

#include "backend/cpu/running.hpp"
#include "backend/host/lower.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

const std::string store_r1 = "mad.wide.u32 %d0, %i, 4, %data; st.global.u32 [%d0], %r1;";

template <class Function>
Words table_of(std::uint32_t count, Function function) {
  Words words(count);
  for (std::uint32_t i = 0; i < count; ++i) words[i] = function(i);
  return words;
}

std::uint32_t ackermann(std::uint32_t m, std::uint32_t n) {
  return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

TEST_P(OnBothPaths, EachLaneRecursesToItsOwnDepth) {
  const Program program = kernel_with(
      "rem.u32 %r2, %i, 3; div.u32 %r3, %i, 3; call (%r1), ack, (%r2, %r3);" + store_r1, R"(
.func (.reg .u32 y) ack(.reg .u32 m, .reg .u32 n) { .reg .pred p; .reg .u32 t;
  add.u32 y, n, 1; setp.eq.u32 p, m, 0; @p ret;
  mov.u32 t, 1; setp.ne.u32 p, n, 0; sub.u32 n, n, 1; @p call (t), ack, (m, n);
  sub.u32 m, m, 1; call (y), ack, (m, t); })");
  EXPECT_EQ(run(program, {.grid = {2}, .block = {45}}, Words(90), 0, options),
            table_of(90, [](std::uint32_t i) { return ackermann(i % 3, i / 3); }));
}

TEST_P(OnBothPaths, EachActivationHasItsOwnLocalsAndPredicates) {
  // `odd` and `even` call each other. The callee adds to a local of its caller, and waits at a
  // barrier.
  std::string functions = ".func odd(.param .u64 sum, .param .u32 n);";
  for (const auto& [name, other] : {std::pair("even", "odd"), std::pair("odd", "even")}) {
    functions += fmt::format(R"(
.func {}(.param .u64 sum, .param .u32 n) {{ .local .u32 own; .reg .b32 k, v; .reg .b64 a, b; .reg .pred p, q;
  ld.param.u32 k, [n]; setp.eq.u32 p, k, 0; @p ret; setp.gt.u32 q, k, 3;
  mov.u32 v, %tid.x; st.local.u32 [own], v; cvta.local.u64 a, own; sub.u32 k, k, 1; bar.sync 0;
  {{ .param .u64 x; .param .u32 y; st.param.u64 [x], a; st.param.u32 [y], k; call {}, (x, y); }}
  ld.local.u32 v, [own]; @q mul.lo.u32 v, v, {}; ld.param.u64 b, [sum]; ld.u32 k, [b]; add.u32 k, k, v; st.u32 [b], k; }})",
                             name, other, name[0] == 'e' ? 3 : 5);
  }
  const Program program =
      kernel_with("mad.wide.u32 %d0, %i, 4, %data; call even, (%d0, 6);", functions);
  EXPECT_EQ(run(program, {.grid = {1}, .block = {70}}, Words(70), 0, options),
            table_of(70, [](std::uint32_t t) { return 3 * (t + 5 * (t + 3 * (t + 3 * t))); }));
}

TEST_P(OnBothPaths, FunctionsTooLargeOrTooDeepToInlineAreCalled) {
  // Inlined, the first chain would have 2^40 additions, of which a thread runs few.
  const auto chain = [](int length, std::string_view calls) {
    std::string text = ".func (.reg .u32 y) f0(.reg .u32 x) { mov.u32 y, x; }";
    for (int i = 1; i <= length; ++i) {
      text += fmt::format(
          ".func (.reg .u32 y) f{}(.reg .u32 x) {{ .reg .pred p; and.b32 y, x, 1; "
          "setp.eq.u32 p, y, 0; shr.u32 x, x, 1; {} }}\n",
          i, fmt::format(fmt::runtime(calls), i - 1));
    }
    return kernel_with(fmt::format("call (%r1), f{}, (%i); {}", length, store_r1), text);
  };
  const LaunchShape shape{.grid = {1}, .block = {8}};
  EXPECT_EQ(
      run(chain(300, "call (y), f{0}, (x); @!p add.u32 y, y, 1;"), shape, Words(8), 0, options),
      (Words{0, 1, 1, 2, 1, 2, 2, 3}));
  if (!options.interpret) return;  // LLVM takes long over so many branches
  const char* twice = "@p call (y), f{0}, (x); @!p call (y), f{0}, (x); @!p add.u32 y, y, 1;";
  EXPECT_EQ(run(chain(40, twice), shape, Words(8), 0, options), (Words{0, 1, 1, 2, 1, 2, 2, 3}));
}

TEST_P(OnBothPaths, AParameterMayBeReadInOtherPiecesThanItWasWritten) {
  const Program program = kernel_with(
      "{ .param .align 4 .b8 a[8]; .param .b32 r; st.param.v2.b32 [a], {0x04030281, 0x08070605};"
      "st.param.b8 [a+5], 0x10; call (r), f, (a); ld.param.s8 %r1, [r]; }" +
          store_r1,
      R"(
.func (.param .b32 r) f(.param .align 4 .b8 a[8]) { .reg .b32 x, y;
  ld.param.u8 x, [a]; ld.param.u16 y, [a+4]; shr.u32 y, y, 8; add.u32 x, x, y; st.param.b32 [r], x; })");
  EXPECT_EQ(run(program, {.grid = {1}, .block = {1}}, {0}, 0, options), Words{0xffffff91});
}

TEST_P(OnBothPaths, AVariadicFunctionReadsWhatItsCallerPacked) {
  const Program program = kernel_with(
      "{ .param .align 8 .b8 a[8]; .param .b32 r; st.param.b32 [a], 100; st.param.b32 [a+4], %i;"
      "call (r), f, (a); ld.param.b32 %r1, [r]; }" +
          store_r1,
      R"(
.func (.param .b32 r) f(.param .align 8 .b8 rest[]) { .reg .b32 x, y; .reg .b64 p;
  mov.u64 p, rest; ld.local.u32 x, [p]; ld.local.u32 y, [p+4]; sub.u32 x, x, y; st.param.b32 [r], x; })");
  EXPECT_EQ(run(program, {.grid = {1}, .block = {40}}, Words(40), 0, options),
            table_of(40, [](std::uint32_t i) { return 100 - i; }));
}

TEST_P(OnBothPaths, ALoopWithAFenceOrASleepLetsLaterThreadsRun) {
  for (const std::string pause : {"membar.gl;", "nanosleep.u32 1;"}) {
    // Each thread waits for the next, and writes one more than it.
    const Program program = kernel_with(fmt::format(
        "mad.wide.u32 %d0, %i, 4, %data; {{ .reg .pred p; again: {} ld.global.u32 %r1, [%d0+4];"
        "setp.eq.u32 p, %r1, 0; @p bra again; }} add.u32 %r1, %r1, 1; {}",
        pause, store_r1));
    Words words(129);
    words.back() = 1;
    EXPECT_EQ(run(program, {.grid = {2}, .block = {64}}, words, 0, options),
              table_of(129, [](std::uint32_t i) { return 129 - i; }));
  }
}

TEST(Calls, InlinedOnesPassTheirParametersInRegisters) {
  const Program program = kernel_with(
      "{ .param .align 8 .b8 a[16]; .param .b32 r; st.param.b64 [a], %data; st.param.v2.b32 [a+8], "
      "{%i, %t}; call (r), f, (a); ld.param.u8 %r1, [r]; }",
      ".func (.param .b32 r) f(.param .align 8 .b8 a[16]) { .reg .b32 x; ld.param.u32 x, [a+12]; "
      "st.param.b32 [r], x; }");
  const host::Code code = host::lower(host::LinkedModule(program.ptx(), "k.ptx"), "k");
  EXPECT_EQ(std::ranges::count(code.steps, host::Window::local, &host::Step::window), 0);
}

TEST_P(OnBothPaths, WhatAllocaTookIsGivenBackOnReturn) {
  // 100 calls take more than the whole stack between them.
  const Program program = kernel_with(
      "mov.u32 %r1, 0; top: call (%r1), f, (%r1); setp.lt.u32 %p0, %r1, 100; @%p0 bra top;" +
          store_r1,
      ".func (.reg .u32 y) f(.reg .u32 x) { .reg .b64 a; alloca.u64 a, 4000; st.local.u32 "
      "[a+3996], x;"
      "ld.local.u32 y, [a+3996]; add.u32 y, y, 1; }");
  EXPECT_EQ(run(program, {.grid = {1}, .block = {3}}, Words(3), 0, options), Words(3, 100));
}

TEST_P(OnBothPaths, CallsThatGoWrongSayHowAndWhere) {
  const auto start = [&](const std::string& body, const std::string& before) {
    run(kernel_with(body, before), {.grid = {2}, .block = {40}}, {0}, 0, options);
  };
  HEDDLE_EXPECT_ERROR(start("call f;", ".func f() { call f; }"), kernel_failed, "k.ptx:4",
                      "overflowed a thread's stack of 64 KiB");
  HEDDLE_EXPECT_ERROR(start("alloca.u64 %d0, -1;", ""), kernel_failed, "k.ptx:9", "stack");
  HEDDLE_EXPECT_ERROR(start("mov.u64 %d0, f; p: .callprototype _ (); call %d0, p;",
                            ".func f(.reg .u32 x) { ret; }"),
                      illegal_address, "k.ptx:9", "no function with those parameters");
  HEDDLE_EXPECT_ERROR(start("t: .branchtargets a, a; brx.idx %t, t; a:", ""), illegal_address,
                      "k.ptx:9", "beyond its list");

  const std::string library =
      ".extern .func free(.param .b64 p); .extern .func (.param .b64 p) malloc(.param .b64 n);"
      ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 a);";
  HEDDLE_EXPECT_ERROR(start("call free, (%data);", library), illegal_address,
                      "'malloc' did not give");
  HEDDLE_EXPECT_ERROR(start("setp.ne.u32 %p0, %i, 0; @%p0 ret; call (%d0), malloc, (8);"
                            "call free, (%d0); call free, (%d0);",
                            library),
                      illegal_address, "freed before");
  HEDDLE_EXPECT_ERROR(start("call (%r1), vprintf, (12345, 0);", library), illegal_address,
                      "kernel 'k'");
  HEDDLE_EXPECT_ERROR(start("mov.u32 %r1, %envreg2; setp.eq.u32 %p0, %r1, 0; @%p0 trap;", ""), trap,
                      "needs a cooperative launch");
}

TEST_P(OnBothPaths, APointerToAnotherModulesFunctionIsNotTakenForOneOfOurs) {
  const auto program = [](int answer) {
    return kernel_with(
        "setp.eq.u64 %p0, %n, 0; mov.u64 %d0, f; @%p0 st.u64 [%data], %d0; ld.u64 %d0, [%data];"
        "p: .callprototype (.reg .u32 _) _ (); call (%r1), %d0, p; st.u32 [%data+8], %r1;",
        fmt::format(".func (.reg .u32 y) f() {{ mov.u32 y, {}; }}", answer));
  };
  const Words first = run(program(1), {.grid = {1}, .block = {1}}, Words(3), 0, options);
  EXPECT_EQ(first[2], 1);
  HEDDLE_EXPECT_ERROR(run(program(2), {.grid = {1}, .block = {1}}, first, 1, options),
                      illegal_address, "its module has no function");
}

}  // namespace
}  // namespace heddle::test
