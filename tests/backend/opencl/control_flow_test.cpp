#include <fmt/format.h>
#include <gmock/gmock.h>

#include "backend/cpu/kernel_text.hpp"
#include "backend/opencl/on_opencl.hpp"
#include "backend/opencl/translate.hpp"

namespace heddle::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const std::string store_r1 = "mad.wide.u32 %d0, %i, 4, %data; st.global.u32 [%d0], %r1;";

std::string source_of(const std::string& body, const opencl::Abilities& abilities = {}) {
  const host::LinkedModule module(kernel_with(body).ptx(), "k.ptx");
  return opencl::translate(module, "k", abilities).source;
}

TEST(Translation, NeedsNoVariableForStructuredControlFlow) {
  const std::string source = source_of(R"(
    setp.gt.u32 %p0, %i, 100; @%p0 ret;
    mov.u32 %r1, 0; mov.u32 %r2, 0;
    outer: mov.u32 %r3, 0;
    inner: and.b32 %r4, %r3, 1; setp.eq.u32 %p1, %r4, 0; @%p1 bra even;
    add.u32 %r1, %r1, 3; bra join;
    even: mul.lo.u32 %r1, %r1, 5;
    join: setp.eq.u32 %p1, %r1, 40; @%p1 bra past;
    add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, %t; @%p1 bra inner;
    past: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 4; @%p1 bra outer;
  )" + store_r1);
  EXPECT_THAT(source, AllOf(HasSubstr("for (;;)"), HasSubstr("} else {"), Not(HasSubstr("goto")),
                            Not(HasSubstr("next")), Not(HasSubstr("report"))));
}

TEST(Translation, AddsNoBarrierToALoopThatTheWholeBlockLeavesTogether) {
  const auto with_bound = [](const std::string& bound) {
    return source_of(
        "mov.u32 %r1, " + bound +
        "; top: bar.sync 0; sub.s32 %r1, %r1, 1; setp.gt.s32 %p0, %r1, 0; @%p0 bra top;");
  };
  EXPECT_THAT(with_bound("%ctaid.x"), Not(HasSubstr("exchange")));
  EXPECT_THAT(with_bound("%t"), HasSubstr("exchange"));
}

TEST(Translation, UsesSubGroupsForWarpsWhereItMay) {
  const std::string body = "shfl.sync.bfly.b32 %r1, %t, 1, 31, -1;" + store_r1;
  EXPECT_THAT(source_of(body, {.sub_groups = true}),
              AllOf(HasSubstr("sub_group_shuffle"), Not(HasSubstr("barrier"))));
  EXPECT_THAT(source_of(body), AllOf(HasSubstr("barrier"), Not(HasSubstr("sub_group"))));
}

TEST_F(Translated, ThreadsThatExitEarlyDoNotHoldUpLaterBarriers) {
  // The 50 threads that stay rotate their numbers three times.
  const Program program = kernel_with(R"(
    .shared .u32 slots[64];
    setp.ge.u32 %p0, %t, 50; @%p0 ret;
    mov.u32 %r1, %i; mov.u32 %r2, slots; mad.lo.u32 %r3, %t, 4, %r2;
    add.u32 %r4, %t, 1; rem.u32 %r4, %r4, 50; mad.lo.u32 %r4, %r4, 4, %r2;
    top: st.shared.u32 [%r3], %r1; bar.sync 0; ld.shared.u32 %r1, [%r4]; bar.sync 0;
    sub.s64 %n, %n, 1; setp.gt.s64 %p0, %n, 0; @%p0 bra top;
  )" + store_r1);
  Words expected(128, 7);
  for (std::uint32_t i = 0; i < 128; ++i) {
    if (i % 64 < 50) expected[i] = i / 64 * 64 + (i % 64 + 3) % 50;
  }
  EXPECT_EQ(run_on(device(), program, {.grid = {2}, .block = {64}}, Words(128, 7), 3), expected);
}

TEST_F(Translated, WhatAThreadStoresBeforeItExitsIsThereAfterTheBarrier) {
  // A tree of sums, whose upper half leaves at each level. The last thread takes the same way out.
  const auto with = [](const std::string& barrier) {
    return kernel_with(R"(
      .shared .u32 slots[32];
      add.u32 %r1, %t, 1; mov.u32 %r2, slots; mad.lo.u32 %r2, %t, 4, %r2; mov.u32 %r3, 16;
      top: setp.ge.u32 %p0, %t, %r3; @%p0 bra out;)" +
                       barrier + R"(
      mad.lo.u32 %r4, %r3, 4, %r2; ld.shared.u32 %r4, [%r4]; add.u32 %r1, %r1, %r4;
      shr.u32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, 0; @%p0 bra top;
      out: st.shared.u32 [%r2], %r1;)" +
                       store_r1);
  };
  Words expected(32);
  for (std::uint32_t i = 0; i < 32; ++i) expected[i] = i + 1;
  for (std::uint32_t half = 16; half > 0; half /= 2) {
    for (std::uint32_t i = 0; i < half; ++i) expected[i] += expected[i + half];
  }
  for (const char* barrier : {"bar.sync 0;", "bar.warp.sync -1;"})
    EXPECT_EQ(run_on(device(), with(barrier), {.block = {32}}, Words(32)), expected) << barrier;
}

TEST_F(Translated, AStoreThatABarrierCannotWaitForFailsTheLaunch) {
  // The second warp skips the barrier, but meets at a shuffle that the first comes to after it.
  const Program program = kernel_with(R"(
    setp.ge.u32 %p0, %t, 32; mov.u32 %r1, 1; @%p0 bra join;
    bar.sync 0; ld.global.u32 %r1, [%data + 128];
    join: shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;)" +
                                      store_r1);
  EXPECT_THAT(
      [&] { (void)run_on(device(), program, {.block = {64}}, Words(64)); },
      testing::ThrowsMessage<KernelError>(AllOf(HasSubstr("k.ptx:11"), HasSubstr("their exit"))));
}

TEST_F(Translated, WarpsShuffleInLoopsOfDifferentLengths) {
  const Program program = kernel_with(R"(
    mov.u32 %r1, %t; shr.u32 %r2, %t, 5; add.u32 %r3, %t, 1;
    top: shfl.sync.idx.b32 %r1, %r1, %r3, 31, -1;
    sub.s32 %r2, %r2, 1; setp.ge.s32 %p0, %r2, 0; @%p0 bra top;
  )" + store_r1);
  Words expected(128);
  for (std::uint32_t i = 0; i < 128; ++i) expected[i] = i / 32 * 32 + (i + i / 32 + 1) % 32;
  EXPECT_EQ(run_on(device(), program, {.grid = {1}, .block = {128}}, Words(128)), expected);
}

TEST_F(Translated, HalvesOfAWarpVoteApart) {
  const Program program = kernel_with(R"(
    and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1; and.b32 %r2, %t, 16; setp.eq.u32 %p0, %r2, 0;
    @%p0 bra low; vote.sync.ballot.b32 %r1, %p1, 0xffff0000; bra join;
    low: vote.sync.ballot.b32 %r1, !%p1, 0xffff;
    join:)" + store_r1);
  Words expected(40);
  for (std::uint32_t i = 0; i < 40; ++i) expected[i] = i < 16 ? 0x5555 : i < 32 ? 0xaaaa0000 : 0x55;
  EXPECT_EQ(run_on(device(), program, {.grid = {1}, .block = {40}}, Words(40)), expected);
}

TEST_F(Translated, ThreadsThatMeetAtDifferentInstructionsFail) {
  for (const std::string meeting : {"barrier.sync 0;", "shfl.sync.bfly.b32 %r1, %t, 1, 31, -1;",
                                    "shfl.sync.bfly.b32 %r1, %t, 1, 31, %r3;"}) {
    const Program program = kernel_with(fmt::format(
        "cvt.u32.u64 %r3, %n; and.b32 %r2, %t, 1; setp.eq.u32 %p0, %r2, 0; @%p0 bra even;\n"
        "{0} bra join;\neven: {0}\njoin: {1}",
        meeting, store_r1));
    EXPECT_THAT([&] { run_on(device(), program, {.grid = {1}, .block = {32}}, Words(32), ~0U); },
                ThrowsMessage<KernelError>(AllOf(HasSubstr("k.ptx:11"), HasSubstr("different"))))
        << meeting;
  }
}

TEST_F(Translated, ALongChainOfBranchesPassesNoLimitOnNesting) {
  std::string body;
  for (int i = 0; i < 300; ++i) {
    body += fmt::format("mov.u32 %r1, {}; setp.eq.u32 %p0, %i, {}; @%p0 bra done;\n", 3 * i, i);
  }
  Words expected(320);
  for (std::uint32_t i = 0; i < 320; ++i) expected[i] = 3 * std::min(i, 299U);
  EXPECT_EQ(run_on(device(), kernel_with(body + "done:" + store_r1), {.grid = {10}, .block = {32}},
                   Words(320)),
            expected);
}

TEST_F(Translated, AFunctionThatIsNotInlinedHasItsLocalArrayAndItsBarrier) {
  std::string function = R"(.func (.reg .u32 sum) f(.reg .u32 x) {
    .local .u32 own[4]; .reg .u32 at, base;
    and.b32 at, x, 3; mov.u32 base, own; mad.lo.u32 at, at, 4, base; st.local.u32 [at], x;
    bar.sync 0; ld.local.u32 sum, [at];
  )";
  for (int i = 0; i < 8100; ++i) function += "mov.u32 base, 0;";
  const Program program = kernel_with("call (%r1), f, (%t); call (%r1), f, (%r1);" + store_r1,
                                      function + "add.u32 sum, sum, 5; ret; }");
  const host::LinkedModule module(program.ptx(), "k.ptx");
  ASSERT_TRUE(opencl::translate(module, "k", {}).code->has_routines);
  Words expected(256);
  for (std::uint32_t i = 0; i < 256; ++i) expected[i] = i + 10;
  EXPECT_EQ(run_on(device(), program, {.grid = {1}, .block = {256}}, Words(256)), expected);
}

}  // namespace
}  // namespace heddle::test
