// Pointers, and what is refused.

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

/// `k(a, b, out, n)`, whose `body` leaves in `%p` a generic pointer. It stores what that points at.
Program following(const std::string& body) {
  return Program(R"(.version 7.0
.target sm_80
.address_size 64
.global .u32 table[4] = {70, 71, 72, 73};
.const .u32 fixed[4] = {80, 81, 82, 83};
.entry k(.param .u64 a, .param .u64 b, .param .u64 out, .param .u64 n) {
.reg .b64 %a, %b, %out, %n, %p, %q, %at; .reg .b32 %t, %r; .reg .pred %odd;
ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %out, [out]; ld.param.u64 %n, [n];
mov.u32 %t, %tid.x; mul.wide.u32 %at, %t, 4; and.b32 %r, %t, 1; setp.eq.u32 %odd, %r, 1;
)" + body + "\nld.u32 %r, [%p]; add.u64 %out, %out, %at; st.global.u32 [%out], %r;\n}\n",
                 "k.ptx");
}

class Pointers : public Translated {
 protected:
  /// `a` holds 10 and on, and `b` is a view of 22 and on. `n` is 8.
  [[nodiscard]] Words follow(const std::string& body) const {
    const Stream stream(device());
    const Buffer a = stream.upload(Words{10, 11, 12, 13, 14, 15});
    const Buffer b = stream.upload(Words{20, 21, 22, 23, 24, 25});
    const Buffer out = stream.upload(Words(4));
    using Pointer = std::uint32_t*;
    stream.launch(
        device().load(following(body)).kernel<Pointer, Pointer, Pointer, std::uint64_t>("k"),
        {.grid = {1}, .block = {4}}, a, b.slice(2, 6), out, 8);
    return stream.download(out);
  }
};

TEST_F(Pointers, MayBeChosenBetweenBuffers) {
  EXPECT_EQ(follow("selp.b64 %p, %a, %b, %odd; add.u64 %p, %p, %at;"), (Words{22, 11, 24, 13}));
}

TEST_F(Pointers, MayBeReachedByAMultipleOfTheirDistance) {
  EXPECT_EQ(follow("selp.b64 %n, 1, 0, %odd; sub.s64 %q, %b, %a; mad.lo.s64 %p, %q, %n, %a;"),
            (Words{10, 22, 10, 22}));
}

TEST_F(Pointers, FromGlobalMemoryAreNotDisguisedBySharedMemory) {
  EXPECT_THAT(
      [&] {
        (void)follow(R"(.shared .u64 kept; .reg .b64 %w; st.global.u64 [%a], %b;
    ld.volatile.global.u64 %w, [%a]; st.shared.u64 [kept], %w; ld.volatile.shared.u64 %q, [kept];
    add.u64 %p, %q, %n;)");
      },
      testing::Throws<KernelError>());
}

TEST_F(Pointers, SurviveARegisterThatAlsoHoldsData) {
  EXPECT_EQ(follow("ld.global.u64 %p, [%a]; cvt.u32.u64 %r, %p; st.global.u32 [%b], %r;"
                   "add.u64 %p, %b, %at; bar.sync 0;"),
            (Words{10, 23, 24, 25}));
}

TEST_F(Pointers, AreToldFromNumbersOfTheSameType) {
  EXPECT_EQ(follow("add.u64 %p, %n, %a; add.u64 %p, %at, %p;"), (Words{12, 13, 14, 15}));
}

TEST_F(Pointers, SurviveARegisterThatIsAlsoUsedForANumber) {
  EXPECT_EQ(follow("ld.global.u32 %r, [%a]; mov.u64 %q, %a; ld.volatile.global.u32 %r, [%q];"
                   "mov.u64 %q, %at; add.u64 %p, %q, %b;"),
            (Words{22, 23, 24, 25}));
}

TEST_F(Pointers, MayBeReachedByADifference) {
  EXPECT_EQ(follow("cvta.global.u64 %a, %a; sub.u64 %q, %b, %a; add.u64 %p, %a, %at;"
                   "add.u64 %p, %p, %q;"),
            (Words{22, 23, 24, 25}));
}

TEST_F(Pointers, KeepTheLowBitsOfTheirViews) {
  EXPECT_EQ(follow("and.b64 %p, %b, -256; add.u64 %p, %p, %at;"), (Words{20, 21, 22, 23}));
}

TEST_F(Pointers, MayLeadIntoAnySpace) {
  EXPECT_EQ(follow(R"(.shared .u32 slot; .local .u32 own;
    st.shared.u32 [slot], 50; st.local.u32 [own], 60; bar.sync 0;
    cvta.shared.u64 %p, slot; setp.eq.u32 %odd, %t, 1; @%odd cvta.local.u64 %p, own;
    setp.eq.u32 %odd, %t, 2; @%odd cvta.global.u64 %p, table+8;
    setp.eq.u32 %odd, %t, 3; @%odd cvta.const.u64 %p, fixed+12;)"),
            (Words{50, 60, 72, 83}));
}

TEST_F(Pointers, MayBeKeptInALocalArray) {
  EXPECT_EQ(follow(R"(.local .u64 both[2]; st.local.u64 [both], %a; st.local.u64 [both+8], %b;
    mov.u64 %q, both; @%odd add.u64 %q, %q, 8; ld.local.u64 %p, [%q];)"),
            (Words{10, 22, 10, 22}));
}

TEST_F(Pointers, ThatAreInNoneOfTheirBuffersFail) {
  EXPECT_THAT(
      [&] { (void)follow("selp.b64 %p, %a, %n, %odd;"); },
      ThrowsMessage<KernelError>(AllOf(HasSubstr("k.ptx:11"), HasSubstr("illegal address"))));
}

TEST(Translation, HasNoTextOfTheUsers) {
  const Program program =
      kernel_with(".loc 1 3 1\n.shared .u32 own_name; st.shared.u32 [own_name], %t; // own comment",
                  ".file 1 \"own */ file.cu\"");
  const host::LinkedModule module(program.ptx(), "own.ptx");
  EXPECT_THAT(opencl::translate(module, "k", {}).source,
              AllOf(HasSubstr("__kernel"), Not(HasSubstr("own"))));
}

TEST(Translation, RefusesByInstructionAndLine) {
  struct Case {
    std::string body;
    std::string cause;
    std::string before;
  };
  const std::string store = "st.global.u32 [%data], %r1;";
  const std::vector<Case> cases = {
      {"ld.global.u64 %d0, [%data];\nst.global.u32 [%d0], 1;", "'st.global.u32' follows a pointer"},
      {"ld.global.u64 %d0, [%data]; cvta.to.global.u64 %d1, %d0; add.u64 %d2, %d1, %n;\n"
       "st.global.u32 [%d2], 1;",
       "follows a pointer"},
      {"ld.global.v2.u32 {%r1, %r2}, [%data]; mov.b64 %d0, {%r1, %r2}; add.u64 %d1, %d0, %n;\n"
       "st.global.u32 [%d1], 1;",
       "follows a pointer"},
      {"ld.global.u64 %d0, [%data]; setp.eq.u32 %p0, %t, 0; selp.b64 %d1, %d0, %data, %p0;\n"
       "st.global.u32 [%d1], 1;",
       "follows a pointer"},
      {"\nmma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0, %r1}, {%r2, %r3}, {%r4}, {%r0, "
       "%r1};",
       "needs tensor cores"},
      {"\nbar.sync 1, 64;", "'bar.sync' is a barrier for part of a block"},
      {"\nmembar.gl;", "'membar.gl' orders memory between blocks"},
      {"\nld.acquire.gpu.global.u32 %r1, [%data];", "orders memory between blocks"},
      {"\nw: ld.volatile.global.u32 %r1, [%data]; setp.eq.u32 %p0, %r1, 0; @%p0 bra w;",
       "waits in a loop"},
      {"\nw: atom.global.cas.b32 %r1, [%data], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra w;",
       "waits in a loop"},
      {"\nw: atom.global.add.u32 %r1, [%data], 0; setp.eq.u32 %p0, %r1, 0; @%p0 bra w;",
       "waits in a loop"},
      {"\nmov.u32 %r1, %clock;" + store, "reads %clock"},
      {"\nmov.u32 %r1, %envreg1;" + store, "synchronising the grid"},
      {"\nmov.u32 %r1, %reserved_smem_offset_1;" + store, "reserved shared memory"},
      {"\nalloca.u64 %d0, %n;", "needs a stack"},
      {"call f;", "'call' is recursive", "\n\n\n\n\n\n.func f { call f; }"},
  };
  for (const Case& own : cases) {
    const host::LinkedModule module(kernel_with(own.body, own.before).ptx(), "k.ptx");
    EXPECT_THAT([&] { (void)opencl::translate(module, "k", {}); },
                ThrowsMessage<InputError>(AllOf(HasSubstr("k.ptx:10:"), HasSubstr(own.cause))))
        << own.body;
  }
}

}  // namespace
}  // namespace heddle::test
