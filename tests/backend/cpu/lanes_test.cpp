// What the compiler must know of lanes to be fast. That it is right is for the random kernels.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "backend/cpu/compile.hpp"
#include "backend/cpu/kernel_text.hpp"
#include "backend/host/lower.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

host::Code lower_first_kernel(const std::string& text) {
  const host::LinkedModule module(text, "k.ptx");
  return host::lower(module, module.module().functions[0].name);
}

/// The different strides of the addresses that the kernel accesses.
std::string strides_in(const std::string& text, Dim3 block) {
  const host::Code code = lower_first_kernel(text);
  const auto plan = std::get<cpu::Plan>(cpu::make_plan(code, block, 0));
  std::set<std::string> strides;
  for (const cpu::Node& node : plan.graph.nodes) {
    for (const cpu::Operation& operation : node.operations) {
      const host::Step& step = *operation.step;
      if ((step.action != host::Action::load && step.action != host::Action::store) ||
          step.window == host::Window::param)
        continue;
      const cpu::LaneShape& shape = plan.facts.shapes[operation.sources[0]];
      strides.insert(shape.is_varying() ? "varying" : std::to_string(shape.stride));
    }
  }
  std::string list;
  for (const std::string& stride : strides) list += (list.empty() ? "" : " ") + stride;
  return list;
}

std::string strides_of_cuda(const std::string& body, Dim3 block) {
  return strides_in(
      compile_with_nvcc("__global__ void k(float* x, const int* map, int n) {" + body + "}"),
      block);
}

TEST(Lanes, StridesSurviveWideningLoopsAndBarriers) {
  HEDDLE_NEEDS_NVCC();
  EXPECT_EQ(strides_of_cuda(R"(
    __shared__ float tile[16][16];
    float sum = 0;
    for (int k = 0; k < n; k += 16) {
      tile[threadIdx.y][threadIdx.x] = x[(blockIdx.y * 16 + threadIdx.y) * n + k + threadIdx.x];
      __syncthreads();
      for (int j = 0; j < 16; ++j) sum += tile[threadIdx.y][j] * tile[j][threadIdx.x];
      __syncthreads();
    }
    x[threadIdx.y * n + threadIdx.x] = sum;)",
                            {16, 16}),
            "0 4");
}

TEST(Lanes, StridesSurviveARemainderLoop) {
  HEDDLE_NEEDS_NVCC();
  EXPECT_EQ(strides_of_cuda("for (int i = threadIdx.x; i < n; i += 256) x[i] *= 2;", {256}), "4");
}

TEST(Lanes, RunsAreAsLongAsTheKernelsOwnRows) {
  HEDDLE_NEEDS_NVCC();
  EXPECT_EQ(strides_of_cuda("int t = threadIdx.x; x[t / 8 * n + t % 8] = x[t / 8];", {128}), "0 4");
  EXPECT_EQ(strides_of_cuda("x[threadIdx.y * n + threadIdx.x] *= 2;", {24, 5}), "4");
}

TEST(Lanes, StridesSurviveAClampToTheEdge) {
  HEDDLE_NEEDS_NVCC();
  EXPECT_EQ(strides_of_cuda(
                "int i = threadIdx.x; x[n + i] = x[max(i - 1, 0)] + x[min(i + 1, n - 1)];", {64}),
            "4");
}

TEST(Lanes, AnIndexFromMemoryVaries) {
  HEDDLE_NEEDS_NVCC();
  EXPECT_EQ(strides_of_cuda("x[map[threadIdx.x]] = 1;", {64}), "4 varying");
}

TEST(Lanes, OnlyWhatOutlivesADivergentRegionIsBlended) {
  const host::Code code = lower_first_kernel(kernel_with(R"(
    mov.u32 %r1, 0; mov.u32 %r2, 5;
    top: add.u32 %r1, %r1, 1; mul.lo.u32 %r2, %r2, 3; setp.lt.u32 %p0, %r2, %t; @%p0 bra top;
    st.u32 [%data], %r1;)")
                                                 .ptx());
  const auto plan = std::get<cpu::Plan>(cpu::make_plan(code, {64}, 0));
  EXPECT_EQ(std::ranges::count(plan.facts.blends, true), 1);
  for (const cpu::Node& node : plan.graph.nodes) {
    if (!node.loop) continue;
    for (const cpu::ValueId phi : node.phis) EXPECT_TRUE(plan.facts.shapes[phi].is_uniform());
  }
}

}  // namespace
}  // namespace heddle::test
