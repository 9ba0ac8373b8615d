// The fast ways of accessing memory, each against an answer worked out on the host.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "backend/cpu/running.hpp"
#include "heddle/explain.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

Program cuda_kernel(const std::string& body) {
  return Program(
      compile_with_nvcc("extern \"C\" __global__ void k(unsigned* data, unsigned long long n) {\n"
                        "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * "
                        "blockDim.y + threadIdx.y;\n" +
                        body + "}"));
}

Words counting(std::size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 1000);
  return words;
}

AnyKernel load(const Program& program) { return Device::named("cpu").load(program).kernel("k"); }

TEST(Accesses, FieldsOfAStructAreReadAndWrittenTogether) {
  HEDDLE_NEEDS_NVCC();
  for (const std::uint32_t fields : {2, 3, 5, 7, 19}) {
    const Program program = cuda_kernel("constexpr int F = " + std::to_string(fields) + R"(;
      if (x >= n) return;
      unsigned own[F];
      for (int i = 0; i < F; ++i) own[i] = data[x * (long long)F + i];
      for (int i = 0; i + 1 < F; ++i) data[x * (long long)F + i] = own[i + 1] * 3 + own[0];)");
    const Words before = counting(std::size_t{300} * fields);
    Words expected = before;
    for (std::size_t i = 0; i < std::size_t{277} * fields; ++i) {
      if (i % fields + 1 < fields) expected[i] = before[i + 1] * 3 + before[i - i % fields];
    }
    EXPECT_EQ(run(program, {.grid = {3}, .block = {100}}, before, 277), expected) << fields;
  }
}

TEST(Accesses, ShortRowsOfBytesLeaveTheirNeighboursAlone) {
  HEDDLE_NEEDS_NVCC();
  const Program program = cuda_kernel(
      "if (x < n && y % 3 != 1) reinterpret_cast<char*>(data)[y * 128 + x] += x + 2 * y + 1;");
  for (const Dim3 block : {Dim3{20, 5}, Dim3{12, 8}, Dim3{7, 4}}) {
    for (const std::uint32_t width : {2 * block.x + 4, 3 * block.x - 1, 3 * block.x}) {
      Words expected(std::size_t{32} * 20);
      for (std::uint32_t y = 0; y < 2 * block.y; ++y) {
        for (std::uint32_t x = 0; x < width && y % 3 != 1; ++x)
          expected[y * 32 + x / 4] |= (x + 2 * y + 1) << x % 4 * 8;
      }
      EXPECT_EQ(run(program, {.grid = {3, 2}, .block = block}, Words(expected.size()), width),
                expected)
          << block.x << " " << width;
    }
  }
}

TEST(Accesses, AnExchangeByTheThreadsIndexIsAShuffle) {
  HEDDLE_NEEDS_NVCC();
  const Program program = cuda_kernel(R"(
    __shared__ unsigned tile[128], more[128];
    int t = threadIdx.x;
    tile[t ^ 5] = data[t];
    more[t] = 0;
    __syncthreads();
    if (data[t] % 3 != 0) more[t ^ 18] = tile[t / 2] + 7 * tile[t ^ 1];
    __syncthreads();
    data[t] = more[t];)");
  const Words before = counting(128);
  Words expected(128);
  for (std::size_t t = 0; t < 128; ++t) {
    if (before[t] % 3 != 0) expected[t ^ 18] = before[t / 2 ^ 5] + 7 * before[t ^ 1 ^ 5];
  }
  EXPECT_EQ(run(program, {.grid = {1}, .block = {128}}, before), expected);
  EXPECT_TRUE(explain(load(program), {128}).lines.empty());
}

TEST(Accesses, RaggedLoopsOfGathersRunAsScalarCode) {
  HEDDLE_NEEDS_NVCC();
  const Program program = cuda_kernel(R"(
    unsigned sum = 0;
    for (unsigned i = data[x] % 7; i < data[x] % 61; ++i) sum += data[data[i] % 64];
    data[64 + x] = sum;)");
  Words expected = counting(128);
  for (std::size_t x = 0; x < 64; ++x) {
    expected[64 + x] = 0;
    for (std::uint32_t i = expected[x] % 7; i < expected[x] % 61; ++i)
      expected[64 + x] += expected[expected[i] % 64];
  }
  EXPECT_EQ(run(program, {.grid = {1}, .block = {64}}, counting(128)), expected);
  EXPECT_EQ(load(program).prepare({64}).gang_width, 1);
}

TEST(Accesses, AGridStrideLoopEndsAtAnyTurn) {
  HEDDLE_NEEDS_NVCC();
  const Program program = cuda_kernel(R"(
    __shared__ unsigned sums[96];
    unsigned sum = 0;
    for (int i = x; i < n; i += gridDim.x * blockDim.x) sum += data[288 + i] *= 3;
    sums[threadIdx.x] = sum;
    __syncthreads();
    data[x] = sums[95 - threadIdx.x];)");
  for (const std::size_t n : {0, 1, 287, 288, 300, 1500, 2881}) {
    const Words before = counting(288 + 2881);
    Words expected = before;
    std::fill_n(expected.begin(), 288, 0);
    for (std::size_t i = 0; i < n; ++i)
      expected[i % 288 / 96 * 96 + 95 - i % 96] += expected[288 + i] *= 3;
    EXPECT_EQ(run(program, {.grid = {3}, .block = {96}}, before, n), expected) << n;
  }
}

TEST(Accesses, EachTileOfALargeOutputIsWrittenOnce) {
  HEDDLE_NEEDS_NVCC();
  const Program program = cuda_kernel("if (x < n) data[y * n + x] = x * 7 + y + blockIdx.x;");
  // Over 32 MiB, so that stores pass the caches. Only some rows of the second are aligned.
  for (const std::uint32_t width : {4112, 4108}) {
    Words expected(std::size_t{width} * 2064);
    for (std::uint32_t i = 0; i < expected.size(); ++i)
      expected[i] = i % width * 7 + i / width + i % width / 16;
    EXPECT_TRUE(run(program, {.grid = {257, 129}, .block = {16, 16}}, Words(expected.size()),
                    width) == expected);
  }
}

TEST(Accesses, AStrayInARowOfTilesNamesItsOwnBlock) {
  HEDDLE_NEEDS_NVCC();
  const Program program = cuda_kernel(
      "data[y * 16 + threadIdx.x + (blockIdx.x == 21 && blockIdx.y == 1 ? n : 0)] = 1;");
  HEDDLE_EXPECT_ERROR(run(program, {.grid = {300, 2}, .block = {16, 4}}, Words(128), 1ULL << 50),
                      illegal_address, "(21, 1");
}

}  // namespace
}  // namespace heddle::test
