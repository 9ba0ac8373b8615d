// libcu++ atomics, and the locks and scans that people build on them.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "conformance/cuda_fixture.hpp"

namespace heddle::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

class Atomics : public CudaKernels {
 protected:
  Atomics() : CudaKernels("atomics.cu") {}
};

HEDDLE_TEST_ON_EVERY_DEVICE(Atomics);

struct Summary {
  std::uint64_t sum = 0;
  std::int64_t lowest = 0;
  double total = 0;
  float largest = 0;
  std::uint32_t parity = 0, product = 1, odd = 0;
  std::array<std::uint16_t, 2> shorts = {};
  std::array<std::uint8_t, 4> bytes = {};

  [[nodiscard]] auto fields() const {
    return std::tie(sum, lowest, total, largest, parity, product, odd, shorts, bytes);
  }
};

TEST_P(Atomics, EachTypeScopeAndOrderGivesTheSerialResult) {
  const Numbers x = random_numbers(std::size_t{6} * 50);
  Summary expected;
  for (const std::uint32_t v : x) {
    expected.sum += v;
    expected.lowest = std::min<std::int64_t>(expected.lowest, static_cast<std::int32_t>(v));
    expected.total -= v;
    expected.largest = std::max(expected.largest, static_cast<float>(v % 100000));
    expected.parity ^= v;
    expected.product *= v | 1;
    expected.odd += v % 2;
    expected.shorts[v % 2] += static_cast<std::uint16_t>(v >> 8);
    expected.bytes[v % 4] += static_cast<std::uint8_t>(v >> 8);
  }
  with_builds({large_debug_build, newer_build}, [&] {
    const Buffer out = zeros<Summary>(1);
    run("summarize", {.grid = {6}, .block = {50}}, {stream().upload(x), out});
    EXPECT_EQ(stream().download(out)[0].fields(), expected.fields());
  });
}

TEST_P(Atomics, EveryThreadGetsEachKindOfLock) {
  with_builds({large_debug_build}, [&] {
    for (const char* name : {"spin_lock", "ticket_lock", "waiting_lock", "semaphore_lock"}) {
      const Buffer counts = zeros(2);
      run(name, {.grid = {3}, .block = {40}}, {zeros(2), counts});
      EXPECT_EQ(stream().download(counts), (Numbers{120, 120 * 121 / 2})) << name;
    }
  });
}

TEST_P(Atomics, ThreadsThatWaitForLaterOnesGoOn) {
  Numbers x = random_numbers(70);
  const Buffer y = zeros(70);
  run("relay", {.grid = {1}, .block = {70}}, {stream().upload(x), y});
  std::partial_sum(x.rbegin(), x.rend(), x.rbegin(), [](auto a, auto b) { return 3 * a + b; });
  EXPECT_EQ(stream().download(y), x);
}

TEST_P(Atomics, ADecoupledLookBackScansAcrossBlocks) {
  const Numbers x = random_numbers(std::size_t{150} * 128);
  Numbers expected(x.size());
  std::inclusive_scan(x.begin(), x.end(), expected.begin());
  const Buffer y = zeros(x.size());
  run("look_back_scan", {.grid = {150}, .block = {128}},
      {stream().upload(x), y, zeros<std::uint64_t>(150)});
  EXPECT_EQ(stream().download(y), expected);
}

TEST_P(Atomics, TheLastBlockSeesWhatTheOthersFenced) {
  const Numbers x = random_numbers(std::size_t{50} * 64);
  const Buffer done = zeros(1);
  const Buffer total = zeros(1);
  run("last_block_sums", {.grid = {50}, .block = {64}},
      {stream().upload(x), zeros(50), done, total});
  EXPECT_EQ(stream().download(total)[0], std::reduce(x.begin(), x.end()));
  EXPECT_EQ(stream().download(done)[0], 0U);
}

TEST_P(Atomics, AHashTableHoldsEachKeyOnce) {
  const Numbers x = random_numbers(2048, 200);
  std::map<std::uint64_t, std::uint32_t> expected;
  for (const std::uint32_t v : x) ++expected[v + 1];
  const Buffer keys = zeros<std::uint64_t>(256);
  const Buffer counts = zeros(256);
  run("count_in_a_hash_table", {.grid = {16}, .block = {128}}, {stream().upload(x), keys, counts});
  const std::vector slots = stream().download(keys);
  const Numbers numbers = stream().download(counts);
  std::map<std::uint64_t, std::uint32_t> found;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] != 0) found[slots[i]] = numbers[i];
  }
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace heddle::test
