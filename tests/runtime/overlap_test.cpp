// Work that overlaps other work and the host. A kernel that waits for the host holds a stream up,
// so a call that waits where it should not hangs its test, and none needs a clock.

#include <atomic>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using namespace std::chrono_literals;

class Overlap : public OnEveryDevice {
 protected:
  void SetUp() override {
    OnEveryDevice::SetUp();
    if (IsSkipped()) return;
    HEDDLE_SKIP_UNLESS(features().host_memory, "Not on OpenCL: a kernel cannot wait for the host");
    flag_.emplace(device(), 1);
    spin_ = load(spin());
    // A GPU may wait when it pins memory or loads the kernel for strided copies, so do that now.
    const Buffer<int> warm(device(), 4);
    for (int i = 0; i < 4; ++i) stream().upload(std::array{1, 2}, warm.slice(0, 4, {.step = 2}));
    stream().synchronize();
  }
  void TearDown() override {
    if (flag_) release();
  }

  void hold_up(const Stream& held, std::uint32_t blocks = 1) {
    std::atomic_ref(flag_->host()[0]) = 0;
    held.launch(*spin_, {.grid = {blocks}, .block = {1}}, *flag_);
  }
  void release() { std::atomic_ref(flag_->host()[0]) = 1; }

 private:
  std::optional<HostBuffer<int>> flag_;
  std::optional<Kernel<int*>> spin_;
};
HEDDLE_TEST_ON_EVERY_DEVICE(Overlap);

TEST_P(Overlap, UploadsFillsAndDownloadsDoNotWaitForEarlierWork) {
  const Buffer<int> data(device(), 6);
  const HostBuffer<int> result(device(), 6);
  std::ranges::fill(result.host(), 0);
  hold_up(stream());
  stream().fill(data, 9);
  std::vector<int> host = {1, 2};
  stream().upload(host, data.slice(0, 2));
  host = {3, 4};
  stream().upload(host, data.slice(2, 6, {.step = 2}));
  host = {0, 0};
  stream().copy(data, result);
  const Event copied = stream().record();
  EXPECT_FALSE(copied.is_done());
  EXPECT_EQ(std::ranges::count(result.host(), 0), 6);
  release();
  copied.synchronize();
  EXPECT_TRUE(std::ranges::equal(result.host(), std::vector{1, 2, 3, 9, 4, 9}));
}

TEST_P(Overlap, AStreamWaitsForAnEventAndOnlyForThat) {
  if (on_check()) GTEST_SKIP() << "'check' runs one command at a time";

  const Stream consumer(device());
  const Stream bystander(device());
  const Buffer data = stream().upload(std::vector{1, 1});
  const Buffer<int> seen(device(), 1);
  stream().synchronize();
  hold_up(stream(), 16);  // which takes every worker of a small machine
  stream().fill(data.slice(0, 1), 2);
  consumer.wait(stream().record());
  consumer.copy(data.slice(0, 1), seen);
  const Event consumed = consumer.record();

  bystander.fill(data.slice(1, 2), 3);
  EXPECT_EQ(bystander.download(data), (std::vector{1, 3}));
  EXPECT_FALSE(consumed.is_done());
  release();
  EXPECT_EQ(consumer.download(seen), std::vector{2});
}

TEST_P(Overlap, WorkGoesOnWithNobodyWaiting) {
  const Stream consumer(device());
  hold_up(stream());
  consumer.wait(stream().record());
  consumer.fill(consumer.allocate<int>(1), 1);
  const Event end = consumer.record();
  release();
  while (!end.is_done()) std::this_thread::yield();
}

TEST_P(Overlap, PooledMemoryGoesToNoOtherStreamWhileWorkMayUseIt) {
  if (on_check()) GTEST_SKIP() << "'check' has no pool, so that it sees a use after free";

  device().trim();
  const Stream other(device());
  hold_up(stream());
  // Not even where the work is given only its address.
  const std::uint64_t own = stream().allocate<int>(100).address();
  EXPECT_EQ(stream().allocate<int>(100).address(), own);
  EXPECT_NE(other.allocate<int>(100).address(), own);

  std::optional lent = other.allocate<int>(5000);
  const std::uint64_t address = lent->address();
  stream().wait(other.record());
  stream().fill(*lent, 1);
  lent.reset();
  EXPECT_NE(other.allocate<int>(5000).address(), address);
}

TEST_P(Overlap, ATimeLimitStopsWhatTheStreamWaitsFor) {
  if (on_gpu()) GTEST_SKIP() << "No GPU: can stop a kernel";
  if (on_check()) GTEST_SKIP() << "'check' runs one command at a time";

  const Stream consumer(device());
  const Buffer data = consumer.upload(std::vector{1});
  hold_up(stream());
  consumer.wait(stream().record());
  consumer.fill(data, 2);
  HEDDLE_EXPECT_ERROR(consumer.synchronize(1ms), time_limit, "kernel 'spin'");
  HEDDLE_EXPECT_ERROR(stream().synchronize(), time_limit, "kernel 'spin'");
  EXPECT_EQ(consumer.download(data), std::vector{1});  // what follows a failure is dropped
}

TEST_P(OnEveryDevice, KernelsWorkOnPinnedAndBorrowedMemoryInPlace) {
  const HostBuffer<float> x(device(), 1001);
  std::ranges::fill(x.host(), 2.0f);
  if (!features().host_memory) {
    HEDDLE_EXPECT_ERROR(stream().launch(load(saxpy()), cover(1001), 1001, 3, x, x), unsupported,
                        "HostBuffer");
    return;
  }
  std::vector<float> y(1003, 1);
  stream().launch(load(saxpy()), cover(1001), 1001, 3, x,
                  HostBuffer<float>::borrow(device(), std::span(y).subspan(1, 1001)));
  std::vector<float> expected(1003, 7);
  expected.front() = expected.back() = 1;
  EXPECT_EQ(y, expected);
}

TEST_P(OnEveryDevice, AGraphReplaysItsLaunchesWithTheArgumentsThatItWasGiven) {
  const Buffer y = stream().upload(std::vector<float>(500, 0));
  const Graph graph(device(), [&](const Stream& recording) {
    const Kernel kernel = load(saxpy());
    const Buffer ones = recording.allocate<float>(500);
    recording.fill(ones, 1);
    for (const float a : {1.0f, 2.0f}) recording.launch(kernel, cover(500), 500, a, ones, y);
    recording.launch(kernel, cover(500), 500, 1, y, y);
  });
  for (int i = 0; i < 4; ++i) stream().launch(graph);
  EXPECT_EQ(stream().download(y), std::vector<float>(500, 90));  // y = 2 (y + 3)
}

TEST_P(OnEveryDevice, ThreadsShareThePoolAGraphAndEachOthersStreams) {
  const Kernel kernel = load(saxpy());
  const Buffer total = stream().upload(std::vector<float>(64, 0));
  const Buffer ones = stream().upload(std::vector<float>(64, 1));
  stream().synchronize();
  const Graph count(device(), [&](const Stream& recording) {
    recording.launch(kernel, cover(64), 64, 1, ones, total);
  });
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int id = 0; id < 6; ++id) {
    threads.emplace_back([&, id] {
      const Stream own(device());
      for (int i = 0; i < 50; ++i) {
        const auto value = static_cast<float>(100 * id + i);
        const Buffer data = own.allocate<float>(128);
        own.fill(data, 1);
        own.upload(std::vector(64, value), data.slice(0, 128, {.step = 2}));
        stream().wait(own.record());
        stream().launch(kernel, cover(128), 128, 1, data, data);
        stream().launch(count);
        own.wait(stream().record());
        if (i % 5 != 0) continue;
        ASSERT_EQ(own.download(data.slice(0, 128, {.step = 2})), std::vector(64, 2 * value));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(stream().download(total), std::vector<float>(64, 300));
}

}  // namespace
}  // namespace heddle::test
