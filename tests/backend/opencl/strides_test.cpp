#include <gmock/gmock.h>

#include "backend/cpu/kernel_text.hpp"
#include "backend/opencl/on_opencl.hpp"
#include "backend/opencl/translate.hpp"

namespace heddle::test {
namespace {

class Strides : public Translated {
 protected:
  /// Word i of a shared array holds i. `body` makes a byte offset in `%r1`; `%r2` is `n`, and 3.
  void expect_words(const std::string& body, const Words& expected, bool is_seen) const {
    const Program program = kernel_with(
        R"(.shared .u32 words[64];
        mov.u32 %r7, words; mov.u32 %r6, 0;
        fill: mad.lo.u32 %r5, %r6, 4, %r7; st.shared.u32 [%r5], %r6;
        add.u32 %r6, %r6, 1; setp.lt.u32 %p0, %r6, 64; @%p0 bra fill;
        bar.sync 0; cvt.u32.u64 %r2, %n;)" +
        body + R"(add.u32 %r1, %r1, %r7; ld.shared.u32 %r3, [%r1];
        mad.wide.u32 %d7, %t, 4, %data; st.global.u32 [%d7], %r3;)");
    EXPECT_EQ(run_on(device(), program, {.block = {4}}, Words(4), 3), expected) << body;
    const std::string source =
        opencl::translate(host::LinkedModule(program.ptx(), "k.ptx"), "k", {}).source;
    EXPECT_EQ(source.find("* (long)get_local_id(0)") != std::string::npos, is_seen) << body;
  }
};

TEST_F(Strides, SurviveSumsThatWrap) {
  expect_words("add.u32 %r4, %t, 0x7ffffffe; shl.b32 %r1, %r4, 2; add.u32 %r1, %r1, 8;",
               {0, 1, 2, 3}, true);
  expect_words("sub.u32 %r4, %r2, %t; mul.wide.s32 %d0, %r4, 8; cvt.u32.u64 %r1, %d0;",
               {6, 4, 2, 0}, true);
}

TEST_F(Strides, LeaveOtherTermsInTheBase) {
  expect_words("mad.lo.u32 %r4, %t, %t, %t; shl.b32 %r1, %r4, 2;", {0, 2, 6, 12}, true);
}

TEST_F(Strides, FollowALoopOnlyIfEachTurnKeepsThem) {
  const std::string again = "sub.u32 %r2, %r2, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra turn;";
  expect_words("shl.b32 %r1, %t, 2; turn: add.u32 %r1, %r1, 8;" + again, {6, 7, 8, 9}, true);
  expect_words("shl.b32 %r1, %t, 2; turn: add.u32 %r1, %r1, %r1;" + again, {0, 8, 16, 24}, false);
}

}  // namespace
}  // namespace heddle::test
