// Bulk tensor copies with the runtime's tensor maps, and clusters.

#include <bit>
#include <cmath>
#include <numeric>

#include "conformance/cuda_fixture.hpp"
#include "heddle/tensor_map.hpp"
#include "support/refusal.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

Numbers counting(std::size_t count, std::uint32_t first = 1) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

class Hopper : public CudaKernels {
 protected:
  Hopper() : CudaKernels("hopper.cu") {}

  void SetUp() override {
    CudaKernels::SetUp();
    if (IsSkipped()) return;
    HEDDLE_SKIP_UNLESS(!on_opencl(), "Not on OpenCL: it has nothing of Hopper's");
    if (on_gpu() && device().info().compute_capability.major != 9)
      GTEST_SKIP() << "No GPU: it is no Hopper";
    ASSERT_TRUE(use({.architecture = "compute_90a"}));
  }

  /// `corner` is as the kernel gives it, with the innermost axis first.
  Numbers load_box(const TensorMap& map, std::array<int, 3> corner, int words) {
    const Buffer out = zeros(words);
    run("load_box", {.block = {64}}, {map, corner[0], corner[1], corner[2], out, words});
    return stream().download(out);
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Hopper);

TEST_P(Hopper, BoxesAreSteppedSwizzledAndFilledBeyondEachEdge) {
  const Buffer numbers = stream().upload(counting(std::size_t{3} * 11 * 40));
  const auto tensor = numbers.strided({3, 11, 38}, {440, 40, 1});
  for (const Swizzle swizzle :
       {Swizzle::none, Swizzle::bytes32, Swizzle::bytes64, Swizzle::bytes128}) {
    const int width = swizzle == Swizzle::none ? 12 : static_cast<int>(swizzle) / 4;
    const TensorMap map(tensor, {2, 15, static_cast<std::size_t>(width)},
                        {.swizzle = swizzle, .steps = {1, 2, 1}});
    for (const std::array corner : {std::array{0, 0, 0}, {-4, -3, -1}, {32, 1, 2}}) {
      Numbers expected(std::size_t{16} * width);
      for (int i = 0; i < std::ssize(expected); ++i) {
        const int x = corner[0] + i % width;
        const int y = corner[1] + i / width % 8 * 2;
        const int z = corner[2] + i / width / 8;
        const bool is_inside = x >= 0 && x < 38 && y >= 0 && y < 11 && z >= 0 && z < 3;
        // In the nth line of 128 bytes, n changes the low bits of each 16 bytes' number.
        const int change = swizzle == Swizzle::none ? 0 : i / 32 % (width / 4);
        expected[i ^ 4 * change] = is_inside ? 440 * z + 40 * y + x + 1 : 0;
      }
      EXPECT_EQ(load_box(map, corner, 16 * width), expected) << width << " from " << corner[0];
    }
  }
}

TEST_P(Hopper, ALoadCanRoundToTf32AndFillWithNan) {
  const Buffer numbers = stream().upload(std::vector<float>{1 + 0x1.8p-11F, 1 + 0x1p-12F, 3, 4});
  const TensorMap map(numbers.strided({1, 1, 3}, {4, 4, 1}), {1, 1, 4},
                      {.fill_with_nan = true, .round_to_tf32 = true});
  const Numbers box = load_box(map, {}, 4);
  EXPECT_EQ(std::bit_cast<float>(box[0]), 1 + 0x1p-10F);
  EXPECT_EQ(std::bit_cast<float>(box[1]), 1);
  EXPECT_TRUE(std::isnan(std::bit_cast<float>(box[3])));
}

TEST_P(Hopper, StoresAndReductionsStopAtTheEdges) {
  for (const int adds : {0, 1}) {
    Numbers expected(std::size_t{12} * 16, 1000);
    const Buffer numbers = stream().upload(expected);
    run("store_box", {.block = {64}},
        {TensorMap(numbers.strided({10, 14}, {16, 1}), {8, 8}), 8, 5, adds});
    for (int y = 5; y < 10; ++y) {
      for (int x = 8; x < 14; ++x) expected[16 * y + x] = 1000 * adds + 8 * (y - 5) + x - 8 + 1;
    }
    EXPECT_EQ(stream().download(numbers), expected);
  }
}

TEST_P(Hopper, AKernelCanChangeATensorMap) {
  const Buffer out = zeros(4);
  run("load_elsewhere", {.block = {32}},
      {TensorMap(zeros(4), {4}), zeros(32), stream().upload(counting(4)), out});
  EXPECT_EQ(stream().download(out), counting(4));
}

TEST_P(Hopper, ACopyThatAGpuWouldFaultOnIsAnError) {
  if (on_gpu()) return;  // its context would be lost
  HEDDLE_EXPECT_ERROR(load_box(TensorMap(zeros(16).reshape({1, 1, 16}), {1, 1, 4}), {1, 0, 0}, 4),
                      kernel_failed, "hopper.cu:", "first coordinate");
  HEDDLE_EXPECT_ERROR(load_box(TensorMap(zeros(16), {4}), {}, 4), kernel_failed, "another rank");
}

TEST_P(Hopper, ASecondWarpgroupMultipliesByDescriptors) {
  std::vector<float> x(64);
  std::iota(x.begin(), x.end(), 1 + 0x1p-11F);
  const Buffer out = zeros<float>(128);
  run_generally("specialise", {.block = {256}}, {stream().upload(x), out});
  const std::vector<float> found = stream().download(out);
  for (int thread = 0; thread < 128; ++thread) {
    const int row = thread / 32 * 16 + thread % 32 / 4;
    EXPECT_EQ(found[thread], -(row + 1) * (thread % 4 * 2 + 1)) << thread;
  }
}

TEST_P(Hopper, BlocksKnowTheirClusterAndReachEachOthersSharedMemory) {
  const Buffer out = zeros(std::size_t{8} * 24);
  run_generally("know_the_cluster", {.grid = {6, 4}, .block = {48}, .cluster = {3, 2}}, {out});
  Numbers expected;
  for (std::uint32_t block = 0; block < 24; ++block) {
    const std::uint32_t x = block % 6;
    const std::uint32_t y = block / 6;
    const std::uint32_t rank = y % 2 * 3 + x % 3;
    const std::uint32_t next = (rank + 1) % 6;
    const std::uint32_t neighbour = (y / 2 * 2 + next / 3) * 6 + x / 3 * 3 + next % 3;
    expected.insert(expected.end(),
                    {rank, neighbour, next, rank == 0 ? 6 * 48U : 0, x / 3, y / 2, 2, 1});
  }
  EXPECT_EQ(stream().download(out), expected);
}

TEST_P(Hopper, AClusterSharesByMulticastAndRemoteCopies) {
  const Buffer out = zeros(std::size_t{74} * 8);
  run_generally("share", {.grid = {8}, .block = {64}, .cluster = {4}},
                {TensorMap(stream().upload(counting(64)), {16}), out});
  Numbers expected;
  for (std::uint32_t block = 0; block < 8; ++block) {
    const std::uint32_t sender = block % 4 ^ 1;
    std::ranges::copy(counting(64), std::back_inserter(expected));
    expected.insert(expected.end(), 4, sender);
    expected.insert(expected.end(), 4, 1000 + sender);
    expected.insert(expected.end(), {10 + sender, 20 + sender});
  }
  EXPECT_EQ(stream().download(out), expected);
}

}  // namespace
}  // namespace heddle::test
