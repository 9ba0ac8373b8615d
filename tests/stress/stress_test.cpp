#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <future>
#include <numeric>

#include "heddle/heddle.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/scoped_variable.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

constexpr int count = 70;

auto adder(int amount) {
  return trace("add", [=](Ptr<int> x) { atomic_add(x + thread_index().x, amount); });
}

class Stress : public OnEveryDevice {
 protected:
  /// How much the process grows while `step` runs `turns` times, after a quarter as many.
  static std::int64_t growth_in_kib(int turns, const auto& step) {
    const auto resident_kib = [] {
      malloc_trim(0);
      std::int64_t pages = 0;
      EXPECT_TRUE(std::ifstream("/proc/self/statm") >> pages >> pages);
      return pages * getpagesize() / 1024;
    };
    for (int i = 0; i < turns / 4; ++i) step(i);
    const std::int64_t before = resident_kib();
    for (int i = 0; i < turns; ++i) step(turns / 4 + i);
    const std::int64_t growth = resident_kib() - before;
    RecordProperty("growth_kib", static_cast<int>(growth));
    return growth;
  }
};

TEST_P(Stress, SixteenThreadsShareDevicesAndStreams) {
  constexpr int threads = 16;
  const int turns = is_full_suite() ? 100 : 12;
  const std::vector<Stream> streams = {stream(), Stream(device()), Stream(Device::named("cpu"))};
  std::vector<Buffer<int>> tallies;
  tallies.reserve(streams.size());
  for (const Stream& each : streams) tallies.push_back(each.upload(std::vector(count, 0)));

  const auto work = [&](int thread) {
    for (int turn = 0; turn < 3 * turns; ++turn) {
      const int which = (thread + turn) % 3;
      const Stream& shared = streams[which];
      const Kernel add = shared.device().load(adder(thread % 4 + 1), options());
      shared.launch(add, {.block = {count}}, tallies[which]);

      std::vector<float> values(count);
      std::iota(values.begin(), values.end(), static_cast<float>(thread * turn));
      const Buffer x = shared.upload(values);
      const Buffer y = shared.allocate<float>(count);
      shared.fill(y, 1.F);
      const Stream own(shared.device());
      own.wait(shared.record());
      ops::axpy(own, 2, x, y);
      for (float& value : values) value = 2 * value + 1;
      ASSERT_EQ(own.download(y), values);
    }
  };
  std::vector<std::future<void>> running(threads);
  for (int i = 0; i < threads; ++i) running[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& each : running) each.get();
  for (std::size_t i = 0; i < streams.size(); ++i)
    EXPECT_EQ(streams[i].download(tallies[i]), std::vector(count, 40 * turns));
}

TEST_P(Stress, MemoryIsFlatOverManyLaunches) {
  constexpr int launches = 100'000;
  const Kernel add = load(adder(1));
  const Buffer tally = stream().upload(std::vector{0});
  const auto step = [&](int i) {
    stream().launch(add, {.block = {1}}, tally);
    if (i % 1000 == 999) stream().synchronize();
  };
  EXPECT_LT(growth_in_kib(launches, step), 2048);
  EXPECT_EQ(stream().download(tally)[0], launches + launches / 4);
}

TEST_P(Stress, MemoryIsFlatOverManyModules) {
  const int loads = is_full_suite() ? 2000 : 400;
  const TemporaryFolder cache;
  const ScopedVariable own_cache("HEDDLE_CACHE_DIR", cache.path());
  // OpenCL's compilers are slow, so there only the modules are new, and not their text.
  const int kinds = on_opencl() ? 4 : INT32_MAX;
  const Buffer tally = stream().upload(std::vector{0});
  int expected = 0;
  const auto step = [&](int i) {
    stream().launch(load(adder(i % kinds + 1)), {.block = {1}}, tally);
    stream().synchronize();
    expected += i % kinds + 1;
  };
  EXPECT_LT(growth_in_kib(loads, step), 2048);
  EXPECT_EQ(stream().download(tally)[0], expected);
}

HEDDLE_TEST_ON_EVERY_DEVICE(Stress);

}  // namespace
}  // namespace heddle::test
