// Cooperative groups, from tiles to the grid.

#include <algorithm>
#include <numeric>

#include "conformance/cuda_fixture.hpp"
#include "conformance/own_process.hpp"
#include "support/scoped_variable.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

/// What `collectives` writes, where threads with the same `group_of` are one group.
Numbers collectives(const Numbers& x, const std::function<std::size_t(std::size_t)>& group_of) {
  Numbers all;
  for (std::size_t t = 0; t < x.size(); ++t) {
    Numbers members;
    std::uint32_t rank = 0;
    for (std::size_t other = 0; other < x.size(); ++other) {
      if (group_of(other) != group_of(t)) continue;
      members.push_back(x[other]);
      rank += other < t;
    }
    const std::uint32_t before = std::accumulate(members.begin(), members.begin() + rank, 0U);
    const bool any = std::ranges::any_of(members, [](std::uint32_t v) { return v % 16 == 0; });
    const bool every = std::ranges::all_of(members, [](std::uint32_t v) { return v % 16 != 1; });
    all.insert(all.end(), {rank, static_cast<std::uint32_t>(members.size()),
                           std::reduce(members.begin(), members.end()), std::ranges::max(members),
                           before + x[t], before, members.back(), any + 2U * every});
  }
  return all;
}

Numbers mixed(Numbers x, int steps) {
  for (int step = 0; step < steps; ++step) {
    const Numbers old = x;
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = 3 * old[i] + old[x.size() - 1 - (i + 37) % x.size()];
  }
  return x;
}

class Groups : public CudaKernels {
 protected:
  Groups() : CudaKernels("groups.cu") {}

  Numbers mixed_on_the_device(const Numbers& x, std::uint32_t block, int even_steps) {
    const Buffer values = stream().upload(x);
    const auto grid = static_cast<std::uint32_t>(x.size() / block);
    run("mix_over_the_grid", {.grid = {grid}, .block = {block}, .cooperative = true},
        {values, zeros(x.size()), even_steps});
    return stream().download(values);
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Groups);

TEST_P(Groups, TilesReduceScanShuffleAndVote) {
  const Numbers x = random_numbers(128);
  with_builds({large_debug_build, newer_build}, [&] {
    for (const std::size_t size : {4, 32, 64}) {
      const Buffer out = zeros(8 * x.size());
      const std::string name = "tiles_of_" + std::to_string(size);
      const LaunchShape shape = {.grid = {1}, .block = {16, 4, 2}};
      // In a tile of several warps, one lane spins while the others wait for it at __syncwarp.
      size > 32 ? run_generally(name, shape, {stream().upload(x), out})
                : run(name, shape, {stream().upload(x), out});
      EXPECT_EQ(stream().download(out), collectives(x, [&](std::size_t t) { return t / size; }))
          << size;
    }
  });
}

TEST_P(Groups, PartitionsByValueDoLikewise) {
  const Numbers x = random_numbers(96);
  for (const std::size_t labels : {2, 3}) {
    const Buffer out = zeros(8 * x.size());
    run(labels == 2 ? "by_parity" : "by_label", {.grid = {1}, .block = {96}},
        {stream().upload(x), out});
    EXPECT_EQ(stream().download(out),
              collectives(x, [&](std::size_t t) { return t / 32 * labels + x[t] % labels; }));
  }
}

TEST_P(Groups, CoalescedThreadsShareOneAtomic) {
  const Numbers x = random_numbers(1000);
  Numbers expected = x;
  std::erase_if(expected, [](std::uint32_t v) { return v % 3 != 0; });
  std::ranges::sort(expected);
  with_builds({debug_build}, [&] {
    const Buffer kept = zeros(x.size());
    const Buffer total = zeros(1);
    run("keep_multiples_of_3", {.grid = {3}, .block = {80}},
        {stream().upload(x), 1000, kept, total});
    Numbers found = stream().download(kept);
    found.resize(std::min<std::size_t>(stream().download(total)[0], x.size()));
    std::ranges::sort(found);
    EXPECT_EQ(found, expected);
  });
}

TEST_P(Groups, GridSyncOrdersEachStep) {
  const Numbers x = random_numbers(std::size_t{12} * 80);
  with_builds({debug_build, newer_build},
              [&] { EXPECT_EQ(mixed_on_the_device(x, 80, 6), mixed(x, 6)); });
}

TEST_P(Groups, SixtyFourCooperativeBlocksFinishOnOneWorkerThread) {
  HEDDLE_SKIP_UNLESS(!on_opencl(), "Not on OpenCL: its blocks cannot wait");
  const ScopedVariable threads("HEDDLE_THREADS", "1");
  expect_in_own_process([&] {
    if (!on_gpu() && device().info().processors != 1)
      return ::testing::AssertionFailure() << "there is more than one worker";
    const Numbers x = random_numbers(std::size_t{64} * 64);
    if (mixed_on_the_device(x, 64, 4) != mixed(x, 4))
      return ::testing::AssertionFailure() << "the values are wrong";
    return ::testing::AssertionResult(!HasFailure()) << "the vector path was left";
  });
}

TEST_P(Groups, AReductionIsUsedInTheLaunchThatMadeIt) {
  Numbers x = random_numbers(std::size_t{36} * 64);
  const Buffer values = stream().upload(x);
  run("subtract_sum", {.grid = {4, 3, 3}, .block = {32, 2}, .cooperative = true},
      {values, zeros(36)});
  const std::uint32_t sum = std::reduce(x.begin(), x.end());
  for (std::uint32_t& value : x) value -= sum;
  EXPECT_EQ(stream().download(values), x);
}

TEST_P(Groups, TheGridIsValidOnlyInACooperativeLaunch) {
  for (const bool cooperative : {true, false}) {
    const Buffer out = stream().upload(Numbers{7});
    run("tell_if_cooperative", {.grid = {1}, .block = {1}, .cooperative = cooperative}, {out});
    EXPECT_EQ(stream().download(out)[0], cooperative ? 1U : 0U);
  }
}

}  // namespace
}  // namespace heddle::test
