// CUB's block and warp primitives, against the standard library's algorithms.

#include <algorithm>
#include <numeric>
#include <utility>

#include "conformance/cuda_fixture.hpp"

namespace heddle::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

class Cub : public CudaKernels {
 protected:
  Cub() : CudaKernels("cub.cu") {}
};

HEDDLE_TEST_ON_EVERY_DEVICE(Cub);

TEST_P(Cub, EachBlockReductionSumsFullAndPartialTiles) {
  const Numbers x = random_numbers(std::size_t{3} * 96, 1000);
  with_builds({newer_build}, [&] {
    for (const int count : {96, 65, 32, 7, 1}) {
      const Buffer out = zeros<double>(12);
      run("block_sums", {.grid = {3}, .block = {96}}, {stream().upload(x), count, out});
      std::vector<double> expected;
      for (auto tile = x.begin(); tile != x.end(); tile += 96)
        expected.insert(expected.end(), 4, std::accumulate(tile, tile + count, 0.0));
      EXPECT_EQ(stream().download(out), expected) << count;
    }
  });
}

TEST_P(Cub, ABlockOfTwoDimensionsAndAPartialWarpReduces) {
  const std::vector x = random_numbers<int>(150);
  const Buffer out = zeros<int>(1);
  run("block_maximum", {.grid = {1}, .block = {10, 5}}, {stream().upload(x), out});
  EXPECT_EQ(stream().download(out)[0], std::ranges::max(x));
}

TEST_P(Cub, BlockScansCarryAPrefixOverTiles) {
  const Numbers x = random_numbers(1301);
  Numbers expected(x.size() + 1);
  std::exclusive_scan(x.begin(), x.end(), expected.begin(), 0U);
  with_builds({newer_build}, [&] {
    for (const char* name : {"scan_raking", "scan_by_warps"}) {
      const Buffer y = zeros(expected.size());
      run(name, {.grid = {1}, .block = {128}}, {stream().upload(x), 1301, y});
      EXPECT_EQ(stream().download(y), expected) << name;
    }
  });
}

TEST_P(Cub, AScanOfStructsKeepsTheirOrder) {
  Numbers x = random_numbers(320);
  for (std::size_t i = 0; i < x.size(); i += 2) x[i] |= 1;
  const Buffer maps = stream().upload(x);
  run("scan_compositions", {.grid = {1}, .block = {160}}, {maps});
  for (std::size_t i = 2; i < x.size(); i += 2) {
    x[i + 1] += x[i - 1] * x[i];
    x[i] *= x[i - 2];
  }
  EXPECT_EQ(stream().download(maps), x);
}

TEST_P(Cub, RadixSortIsStable) {
  Numbers x = random_numbers(1024);
  for (std::uint32_t& key : x) key &= 0xc0100a31;
  Numbers order(x.size());
  Numbers sorted = x;
  for (const std::ptrdiff_t start : {0, 512}) {
    const auto tile = order.begin() + start;
    std::iota(tile, tile + 512, 0);
    std::ranges::sort(tile, tile + 512, {},
                      [&](std::uint32_t i) { return std::pair(x[start + i], i); });
    std::sort(sorted.begin() + start, sorted.begin() + start + 512);
  }
  with_builds({newer_build}, [&] {
    const Buffer keys = stream().upload(x);
    const Buffer places = zeros(x.size());
    run("sort_pairs", {.grid = {2}, .block = {128}}, {keys, places});
    EXPECT_EQ(stream().download(keys), sorted);
    EXPECT_EQ(stream().download(places), order);
  });
}

TEST_P(Cub, RadixSortOrdersDoublesOfBothSigns) {
  std::vector x = random_numbers<double>(192);
  for (double& key : x) key = (key - 0x1p63) / 1e15;
  const Buffer keys = stream().upload(x);
  run("sort_doubles_down", {.grid = {1}, .block = {64}}, {keys});
  std::ranges::sort(x, std::greater());
  EXPECT_EQ(stream().download(keys), x);
}

TEST_P(Cub, MergeSortFlagsAndScanKeepDistinctKeys) {
  Numbers x = random_numbers(256, 200);
  const Buffer y = zeros(256);
  run("distinct", {.grid = {1}, .block = {64}}, {stream().upload(x), y});
  std::ranges::sort(x);
  std::fill(std::unique(x.begin(), x.end()), x.end(), 0);
  EXPECT_EQ(stream().download(y), x);
}

TEST_P(Cub, BothHistogramsCountBytes) {
  std::vector x = random_numbers<std::uint8_t>(1536);
  std::fill_n(x.begin() + 400, 300, 255);
  Numbers expected(256);
  for (const std::uint8_t byte : x) ++expected[byte];
  for (const char* name : {"histogram_by_atomics", "histogram_by_sorting"}) {
    const Buffer counts = zeros(256);
    run(name, {.grid = {3}, .block = {128}}, {stream().upload(x), counts});
    EXPECT_EQ(stream().download(counts), expected) << name;
  }
}

TEST_P(Cub, WarpsOfAnyWidthReduceAndScan) {
  const Numbers x = random_numbers(64);
  for (const std::ptrdiff_t width : {32, 8, 7}) {
    Numbers expected_sums(64);
    Numbers expected_scans(64);
    for (std::ptrdiff_t start = 0; start < 64; start += width == 7 ? 32 : width) {
      std::inclusive_scan(x.begin() + start, x.begin() + start + width, &expected_scans[start]);
      expected_sums[start] = expected_scans[start + width - 1];
    }
    const Buffer sums = zeros(64);
    const Buffer scans = zeros(64);
    run("warps_of_" + std::to_string(width), {.grid = {1}, .block = {64}},
        {stream().upload(x), sums, scans});
    EXPECT_EQ(stream().download(sums), expected_sums) << width;
    EXPECT_EQ(stream().download(scans), expected_scans) << width;
  }
}

TEST_P(Cub, AWarpSumsSegments) {
  const Numbers x = random_numbers(32);
  std::vector<double> expected(32);
  for (std::size_t i = 0, head = 0; i < x.size(); ++i) {
    if (x[i] % 5 == 0) head = i;
    expected[head] += x[i];
  }
  const Buffer sums = zeros<double>(32);
  run("segment_sums", {.grid = {1}, .block = {32}}, {stream().upload(x), sums});
  EXPECT_EQ(stream().download(sums), expected);
}

TEST_P(Cub, HalfWarpsSort) {
  Numbers x = random_numbers(128);
  const Buffer keys = stream().upload(x);
  run("warp_sort", {.grid = {1}, .block = {64}}, {keys});
  for (auto part = x.begin(); part != x.end(); part += 32) std::sort(part, part + 32);
  EXPECT_EQ(stream().download(keys), x);
}

}  // namespace
}  // namespace heddle::test
