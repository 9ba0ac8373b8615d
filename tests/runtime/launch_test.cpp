#include <cstdint>
#include <numeric>

#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

/// Adds 1 + its own index to each element of a depth by height by width array.
const KernelProgram<int*, int, int, int> number(with_header(R"(
.visible .entry number(.param .u64 out, .param .u32 width, .param .u32 height, .param .u32 depth) {
  .reg .pred %p; .reg .b32 %x, %y, %z, %w, %h, %r<3>; .reg .b64 %d<2>;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.s32 %x, %r0, %r1, %r2;
  mov.u32 %r0, %ctaid.y; mov.u32 %r1, %ntid.y; mov.u32 %r2, %tid.y; mad.lo.s32 %y, %r0, %r1, %r2;
  mov.u32 %r0, %ctaid.z; mov.u32 %r1, %ntid.z; mov.u32 %r2, %tid.z; mad.lo.s32 %z, %r0, %r1, %r2;
  ld.param.u32 %w, [width];   setp.ge.s32 %p, %x, %w;   @%p ret;
  ld.param.u32 %h, [height];  setp.ge.s32 %p, %y, %h;   @%p ret;
  ld.param.u32 %r0, [depth];  setp.ge.s32 %p, %z, %r0;  @%p ret;
  mad.lo.s32 %r0, %z, %h, %y; mad.lo.s32 %r0, %r0, %w, %x;
  ld.param.u64 %d0, [out]; mul.wide.s32 %d1, %r0, 4; add.s64 %d0, %d0, %d1;
  ld.global.u32 %r1, [%d0]; add.s32 %r1, %r1, %r0; add.s32 %r1, %r1, 1; st.global.u32 [%d0], %r1;
  ret;
})"),
                                                "number");

/// Reverses 64 words through the end of `bytes` of dynamic shared memory, and 256 static bytes.
const KernelProgram<int*, unsigned> reverse(with_header(R"(
.extern .shared .align 4 .b8 dynamic[];
.visible .entry reverse(.param .u64 data, .param .u32 bytes) {
  .shared .align 4 .b8 fixed[256];
  .reg .b32 %i, %v, %end, %r<2>; .reg .b64 %d<2>;
  mov.u32 %i, %tid.x; shl.b32 %i, %i, 2;
  ld.param.u64 %d0, [data]; cvt.u64.u32 %d1, %i; add.s64 %d0, %d0, %d1;
  ld.global.u32 %v, [%d0];
  mov.u32 %r0, fixed; add.s32 %r0, %r0, %i; st.shared.u32 [%r0], %v;
  bar.sync 0;
  ld.shared.u32 %v, [%r0];
  mov.u32 %end, dynamic; ld.param.u32 %r1, [bytes]; add.s32 %end, %end, %r1;
  sub.s32 %r1, %end, %i; st.shared.u32 [%r1+-4], %v;
  bar.sync 0;
  add.s32 %r1, %end, %i; ld.shared.u32 %v, [%r1+-256];
  st.global.u32 [%d0], %v;
  ret;
})"),
                                            "reverse");

std::vector<int> one_to(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TEST_P(OnEveryDevice, CoverReachesEachElementOnce) {
  const Kernel kernel = load(number);
  for (const auto& [x, y, z] : {std::array{1, 1, 1},
                                {256, 1, 1},
                                {257, 1, 1},
                                {33, 9, 1},
                                {1, 70, 1},
                                {35, 5, 3},
                                {0, 4, 1},
                                {4, 4, 0}}) {
    const Buffer out = stream().upload(std::vector<int>(static_cast<std::size_t>(x) * y * z));
    stream().launch(kernel, cover(x, y, z), out, x, y, z);
    EXPECT_EQ(stream().download(out), one_to(x * y * z)) << x << "x" << y << "x" << z;
  }
}

TEST_P(OnEveryDevice, AnExplicitShapeHasThreeDimensions) {
  const Buffer out = stream().upload(std::vector<int>(720));
  stream().launch(load(number), {.grid = {2, 3, 4}, .block = {5, 3, 2}}, out, 10, 9, 8);
  EXPECT_EQ(stream().download(out), one_to(720));
}

TEST_P(OnEveryDevice, CoverRespectsLaunchBounds) {
  for (const unsigned most : {1U, 20U, 64U, 100U, 1024U}) {
    const Kernel kernel = load(idle(".maxntid " + std::to_string(most)));
    EXPECT_EQ(kernel.attributes().max_threads_per_block,
              std::min(most, device().info().limits.threads_per_block));
    for (const Cover& elements : {cover(1000), cover(1000, 50), cover(1000, 50, 9)}) {
      const LaunchShape shape = kernel.shape_for(elements);
      EXPECT_LE(shape.block.count(), most);
      EXPECT_GE(shape.grid.x * shape.block.x, 1000U);
      EXPECT_LT((shape.grid.x - 1) * shape.block.x, 1000U);
    }
  }
  const LaunchShape required = load(idle(".reqntid 16, 4")).shape_for(cover(33, 9));
  EXPECT_EQ(required.block, (Dim3{16, 4}));
  EXPECT_EQ(required.grid, (Dim3{3, 3}));
  EXPECT_EQ(load(idle()).shape_for(cover(100).with_block({7})).grid, Dim3{15});
}

TEST_P(OnEveryDevice, BadShapesAreRefused) {
  const Kernel kernel = load(idle());
  const std::string here = "launch_test.cpp:" + std::to_string(__LINE__ + 1) + ": ";
  const auto no_blocks = [&] { stream().launch(kernel, {.grid = {0}, .block = {1}}); };
  HEDDLE_EXPECT_ERROR(no_blocks(), invalid_launch, here, "a grid of 0x1x1");

  const auto launch = [&](const LaunchShape& shape) { stream().launch(kernel, shape); };
  HEDDLE_EXPECT_ERROR(launch({.grid = {4}}), invalid_launch, "a block of 0x0x0");
  HEDDLE_EXPECT_ERROR(launch({.block = {1, 0}}), invalid_launch, "at least 1");
  const std::string most = std::to_string(device().info().limits.threads_per_block);
  EXPECT_TRUE(most == "1024" || on_opencl());
  HEDDLE_EXPECT_ERROR(launch({.block = {32, 33}}), invalid_launch, "at most " + most + " in all");
  HEDDLE_EXPECT_ERROR(launch({.block = {1, 1, 65}}), invalid_launch,
                      "at most " + most + "x" + most + "x64");
  HEDDLE_EXPECT_ERROR(launch({.block = {1U << 31, 1U << 31, 4}}), invalid_launch, "at most");
  HEDDLE_EXPECT_ERROR(launch({.grid = {1, 65536}, .block = {1}}), invalid_launch, "65535");
  HEDDLE_EXPECT_ERROR(launch({.grid = {1U << 31}, .block = {1}}), invalid_launch, "2147483647");
  HEDDLE_EXPECT_ERROR(stream().launch(kernel, cover(-1)), invalid_launch, "negative");
  HEDDLE_EXPECT_ERROR(stream().launch(kernel, cover(INT64_MAX)), invalid_launch, "along x");
  HEDDLE_EXPECT_ERROR(stream().launch(kernel, cover(1).with_block({0})), invalid_launch, "0x1x1");
  HEDDLE_EXPECT_ERROR(kernel.prepare({2048}), invalid_launch, "2048x1x1");
  HEDDLE_EXPECT_ERROR(load(idle(".maxntid 8, 8")).prepare({65}), invalid_launch,
                      "launch bounds allow at most 64");
  HEDDLE_EXPECT_ERROR(load(idle(".reqntid 8, 8")).prepare({64}), invalid_launch, "require 8x8x1");
}

TEST_P(OnEveryDevice, StaticAndDynamicSharedMemoryFillTheLimitAndNoMore) {
  const Kernel kernel = load(reverse);
  ASSERT_EQ(kernel.attributes().static_shared_bytes, 256U);
  const auto room = static_cast<unsigned>(device().info().limits.shared_bytes - 256);
  std::vector<int> values = one_to(64);
  const Buffer data = stream().upload(values);
  const auto launch = [&](std::size_t bytes) {
    stream().launch(kernel, {.block = {64}, .shared_bytes = bytes}, data, room);
  };
  HEDDLE_EXPECT_ERROR(launch(room + 1), invalid_launch, "256 static and");
  HEDDLE_EXPECT_ERROR(launch(SIZE_MAX), invalid_launch, "shared memory");
  launch(room);
  std::ranges::reverse(values);
  EXPECT_EQ(stream().download(data), values);
}

TEST_P(OnEveryDevice, PrepareTellsThePath) {
  const ExecutionPlan::Path path = load(number).prepare({64}).path;
  EXPECT_EQ(path == ExecutionPlan::Path::native, on_gpu() || on_opencl());
  EXPECT_TRUE(!options().interpret || path == ExecutionPlan::Path::interpreter);
}

TEST_P(OnEveryDevice, LoadsAModuleOfTheIr) {
  const Module module = load(ptx::parse(number.ptx() + ".visible .entry other() { ret; }"));
  ASSERT_EQ(module.signatures().size(), 2U);
  const AnyKernel kernel = module.kernel("number");
  EXPECT_EQ(kernel.signature().parameters.at(2).name, "height");
  const Buffer out = stream().upload(std::vector<int>(3));
  stream().launch(kernel, cover(3), {out, 3, 1, 1});
  EXPECT_EQ(stream().download(out), one_to(3));
}

TEST_P(OnEveryDevice, InvalidPtxIsRefusedWithItsLine) {
  const Program program(with_header(".visible .entry bad() {\n  add.s32 %r1, %r1, 1;\n}"),
                        "bad.ptx");
  HEDDLE_EXPECT_ERROR(load(program).kernel("bad"), invalid_ptx, "bad.ptx:5");
  HEDDLE_EXPECT_ERROR(load(Program("", "empty.ptx")), invalid_ptx, "empty.ptx");
}

}  // namespace
}  // namespace heddle::test
