#include <fmt/core.h>

#include "backend/check/on_check.hpp"

namespace heddle::test {
namespace {

/// Thread i makes `access` at %global or %shared, which are `first + i * stride` bytes into each
/// memory, if i < `active`.
constexpr const char* ptx = R"(.version 7.8
.target sm_90
.address_size 64
.entry probe(.param .u64 words, .param .u32 first, .param .u32 stride, .param .u32 active) {{
  .shared .align 128 .b8 tile[8192];
  .reg .pred %p;
  .reg .b32 %i, %shared, %r<4>;
  .reg .b64 %global, %wide;
  mov.u32 %i, %tid.x; ld.param.u32 %r0, [active]; setp.ge.u32 %p, %i, %r0;
  @%p bra done;
  ld.param.u32 %r0, [first]; ld.param.u32 %r1, [stride]; mad.lo.u32 %r0, %i, %r1, %r0;
  ld.param.u64 %global, [words]; cvt.u64.u32 %wide, %r0; add.u64 %global, %global, %wide;
  mov.u32 %shared, tile; add.u32 %shared, %shared, %r0;
  {};
done:
  ret;
}})";
constexpr int branch_line = 10, access_line = 14;

LineProfile at_line(const AnyKernel& kernel, int line) {
  for (const LineProfile& counted : profile_of(kernel)) {
    if (counted.location.line == line) return counted;
  }
  return {};
}

class Profile : public OnCheck {
 protected:
  AnyKernel probe(const std::string& access) {
    AnyKernel kernel = device.load(Program(fmt::format(fmt::runtime(ptx), access))).kernel("probe");
    start_profile(kernel);
    return kernel;
  }

  LineProfile of_a_warp(const std::string& access, int stride, int first = 0, int active = 32) {
    const AnyKernel kernel = probe(access);
    EXPECT_THAT(run(kernel, {.block = {32}}, {zeros(2048), first, stride, active}),
                ::testing::IsEmpty());
    return at_line(kernel, access_line);
  }
};

TEST_F(Profile, CountsInstructionsAndTheWarpsThatGoBothWays) {
  const AnyKernel kernel = probe("ld.global.u32 %r0, [%global]");
  // Of each block's three warps, one goes on whole, one in part, and one not at all.
  const auto launch = [&] {
    stream.launch(kernel, {.grid = {5}, .block = {80}}, {zeros(80), 0, 4, 40});
    stream.synchronize();
  };
  launch();
  EXPECT_EQ(at_line(kernel, branch_line - 1).warp_instructions, 3 * 5 * 3);
  EXPECT_EQ(at_line(kernel, branch_line - 1).thread_instructions, 3 * 5 * 80);
  EXPECT_EQ(at_line(kernel, branch_line).divergent_branches, 5);
  const LineProfile access = at_line(kernel, access_line);
  EXPECT_EQ(access.warp_instructions, 5 * 2);
  EXPECT_EQ(access.thread_instructions, 5 * 40);
  EXPECT_EQ(access.divergent_branches, 0);
  EXPECT_EQ(access.global_requests, 5 * 2);
  EXPECT_EQ(access.global_sectors, 5 * (4 + 1));
  EXPECT_EQ(access.shared_requests, 0);
  EXPECT_THAT(access.source_text, ::testing::HasSubstr("ld.global.u32"));

  launch();
  EXPECT_EQ(at_line(kernel, branch_line).divergent_branches, 10);
  start_profile(kernel);
  launch();
  EXPECT_EQ(at_line(kernel, branch_line).divergent_branches, 5);
}

TEST_F(Profile, CountsTheSectorsThatARequestTouches) {
  const std::string word = "ld.global.u32 %r0, [%global]";
  EXPECT_EQ(of_a_warp(word, 0).global_sectors, 1);
  EXPECT_EQ(of_a_warp(word, 4).global_sectors, 4);
  EXPECT_EQ(of_a_warp(word, 4, 4).global_sectors, 5);
  EXPECT_EQ(of_a_warp(word, -4, 124).global_sectors, 4);
  EXPECT_EQ(of_a_warp(word, 8).global_sectors, 8);
  EXPECT_EQ(of_a_warp(word, 128).global_sectors, 32);
  EXPECT_EQ(of_a_warp("st.u8 [%global], 1", 1).global_sectors, 1);
  EXPECT_EQ(of_a_warp("red.global.add.u32 [%global], 1", 4).global_sectors, 4);
  const LineProfile vector = of_a_warp("ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%global]", 16);
  EXPECT_EQ(vector.warp_instructions, 1);
  EXPECT_EQ(vector.global_requests, 1);
  EXPECT_EQ(vector.global_sectors, 16);
}

TEST_F(Profile, CountsTheExtraPassesOverTheBanks) {
  const std::string word = "ld.shared.u32 %r0, [%shared]";
  EXPECT_EQ(of_a_warp(word, 4).shared_requests, 1);
  EXPECT_EQ(of_a_warp(word, 4).bank_conflicts, 0);
  EXPECT_EQ(of_a_warp(word, 0).bank_conflicts, 0);
  EXPECT_EQ(of_a_warp(word, 8).bank_conflicts, 1);
  EXPECT_EQ(of_a_warp(word, 4 * 32).bank_conflicts, 31);
  EXPECT_EQ(of_a_warp(word, 4 * 32, 0, 5).bank_conflicts, 4);
  EXPECT_EQ(of_a_warp(word, 4 * 33).bank_conflicts, 0);
  EXPECT_EQ(of_a_warp("st.shared.u8 [%shared], 1", 1).bank_conflicts, 0);
  EXPECT_EQ(of_a_warp("ld.shared.u64 %wide, [%shared]", 8).bank_conflicts, 0);
  EXPECT_EQ(of_a_warp("ld.shared.u64 %wide, [%shared]", 16).bank_conflicts, 2);
  EXPECT_EQ(of_a_warp("ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [%shared]", 16).bank_conflicts, 0);
}

TEST_F(Profile, IsRefusedOnAnotherDevice) {
  const Program program(fmt::format(fmt::runtime(ptx), "ret"));
  EXPECT_THROW(start_profile(Device::named("cpu").load(program).kernel("probe")), InputError);
}

TEST_F(Profile, CountsEachMatrixOfEightRowsByItself) {
  for (const std::string access :
       {"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%shared]",
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%shared], {%i, %i, %i, %i}"}) {
    EXPECT_EQ(of_a_warp(access, 144).shared_requests, 1);
    EXPECT_EQ(of_a_warp(access, 144).bank_conflicts, 0);
    EXPECT_EQ(of_a_warp(access, 32).bank_conflicts, 4 * 1);
    EXPECT_EQ(of_a_warp(access, 128).bank_conflicts, 4 * 7);
  }
  EXPECT_EQ(
      of_a_warp("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%shared]", 128).bank_conflicts,
      7);
}

TEST_F(Profile, CountsAnAccumulatorAsEightBytesALane) {
  const std::string store =
      "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%shared], {%i, %i, %i, %i, %i, %i, %i, "
      "%i}, ";
  EXPECT_EQ(of_a_warp(store + "40", 0).bank_conflicts, 0);
  EXPECT_EQ(of_a_warp(store + "32", 0).bank_conflicts, 8 * 3);
}

TEST_F(Profile, CountsBothSidesOfAnAsynchronousCopy) {
  const std::string copy = "cp.async.cg.shared.global [%shared], [%global], 16";
  const LineProfile dense = of_a_warp(copy, 16);
  EXPECT_EQ(dense.global_requests, 1);
  EXPECT_EQ(dense.global_sectors, 16);
  EXPECT_EQ(dense.shared_requests, 1);
  EXPECT_EQ(dense.bank_conflicts, 0);
  const LineProfile sparse = of_a_warp(copy, 64);
  EXPECT_EQ(sparse.global_sectors, 32);
  EXPECT_EQ(sparse.bank_conflicts, 4 * 3);
  EXPECT_EQ(of_a_warp(copy + ", 0", 16).global_requests, 0);
}

}  // namespace
}  // namespace heddle::test
