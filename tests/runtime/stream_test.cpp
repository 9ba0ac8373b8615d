// Devices, streams, events, lifetimes and faults.

#include <cmath>
#include <cstdio>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using namespace std::chrono_literals;

HEDDLE_TEST_ON_EVERY_DEVICE(OnEveryDevice);

TEST(DeviceChoice, ANameIsNeverSwappedForAnother) {
  EXPECT_EQ(Device::named("check"), Device::list().back());
  EXPECT_EQ(Device::named("cpu").info().id, "cpu");
  EXPECT_EQ(Device::named("auto"), Device::list().front());
  for (const char* name : {"", "gpu", "CPU", "cpu:0", "cuda:", "cuda:-1", "cuda:0x", "auto:0"}) {
    HEDDLE_EXPECT_ERROR(Device::named(name), invalid_argument, "auto, cuda[:N], opencl[:N], cpu");
  }
  EXPECT_THROW(static_cast<void>(Device::named("cuda:999")), UnavailableError);
  EXPECT_THROW(static_cast<void>(Device::named("opencl:999")), UnavailableError);
}

TEST(DeviceChoice, BestHeedsTheEnvironment) {
  const ScopedVariable cpu("HEDDLE_DEVICE", "cpu");
  EXPECT_EQ(Device::best().info().id, "cpu");
  const ScopedVariable wrong("HEDDLE_DEVICE", "abacus");
  HEDDLE_EXPECT_ERROR(Device::best(), invalid_argument, "'abacus' (from HEDDLE_DEVICE)");
  EXPECT_EQ(Device::named("auto"), Device::list().front());
}

TEST_P(OnEveryDevice, DescribesItself) {
  const DeviceInfo& info = device().info();
  EXPECT_EQ(Device::named(info.id), device());
  EXPECT_FALSE(info.name.empty());
  EXPECT_GE(info.compute_capability, (ComputeCapability{7, 5}));
  EXPECT_GE(info.processors, 1);
  const MemoryInfo memory = device().memory();
  EXPECT_GT(memory.free_bytes, 0U);
  EXPECT_LE(memory.free_bytes, memory.total_bytes);
}

TEST_P(OnEveryDevice, LaunchesAndCopiesRunInOrder) {
  const Kernel kernel = load(saxpy());
  const Buffer x = stream().upload(std::vector<float>(1000, 1));
  const Buffer y = stream().upload(std::vector<float>(1000, 0));
  for (int i = 0; i < 100; ++i) stream().launch(kernel, cover(1000), 1000, 2, x, y);
  stream().upload(std::vector<float>(1000, 7), x);
  stream().launch(kernel, cover(1000), 1000, 1, y, y);
  stream().launch(kernel, cover(1000), 1000, 1, x, y);
  EXPECT_EQ(stream().download(y), std::vector<float>(1000, 407));
}

TEST_P(OnEveryDevice, AnEventTellsAnotherStreamThatWorkIsDone) {
  const Buffer y = stream().upload(std::vector<float>(100'000, 1));
  const Event start = stream().record();
  stream().launch(load(saxpy()), cover(100'000), 100'000, 2, y, y);
  const Event end = stream().record();
  end.synchronize();
  EXPECT_TRUE(start.is_done() && end.is_done());
  EXPECT_TRUE(Stream(device()).download(y) == std::vector<float>(100'000, 3));
  EXPECT_GT(end.milliseconds_since(start), 0);
  EXPECT_EQ(end.milliseconds_since(end), 0);
}

TEST_P(OnEveryDevice, HandlesMayBeDestroyedInAnyOrderWithWorkQueued) {
  std::array order = {0, 1, 2, 3};
  do {
    const Buffer y = stream().upload(std::vector<float>(5000, 1));
    std::optional<Stream> own(device());
    own->wait(stream().record());

    std::optional module = load(Program(saxpy()));
    std::optional kernel = module->kernel<int, float, const float*, float*>("saxpy");
    std::optional x = own->upload(std::vector<float>(5000, 2));
    for (int i = 0; i < 4; ++i) own->launch(*kernel, cover(5000), 5000, 1, *x, y);
    const Event done = own->record();
    for (const int next : order) {
      if (next == 0) own.reset();
      if (next == 1) module.reset();
      if (next == 2) kernel.reset();
      if (next == 3) x.reset();
      // This would take the place of `x`, were that freed too early.
      static_cast<void>(stream().upload(std::vector<float>(5000, 100)));
    }
    done.synchronize();
    ASSERT_EQ(stream().download(y), std::vector<float>(5000, 9));
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(OnEveryDevice, AHandleThatWasMovedFromIsAnErrorToUse) {
  Buffer<int> first(device(), 4);
  const Buffer second = std::move(first);
  EXPECT_EQ(second.size(), 4U);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  HEDDLE_EXPECT_ERROR(stream().download(first), invalid_argument, "moved from");
}

TEST_P(OnEveryDevice, ThreadsShareAKernelAndAStream) {
  const Kernel kernel = load(saxpy());
  std::array<std::vector<float>, 4> results;
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::vector<float>& result : results) {
    threads.emplace_back([&] {
      const Buffer y = stream().upload(std::vector<float>(300, 1));
      for (int i = 0; i < 10; ++i) stream().launch(kernel, cover(300), 300, 1, y, y);
      result = stream().download(y);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<float>& result : results) EXPECT_EQ(result, std::vector<float>(300, 1024));
}

TEST_P(OnEveryDevice, ATimeLimitMustBeATime) {
  HEDDLE_EXPECT_ERROR(stream().synchronize(-1s), invalid_argument, "-1 seconds");
  HEDDLE_EXPECT_ERROR(stream().synchronize(NAN * 1s), invalid_argument, "nan seconds");
  for (const double seconds : {600.0, 1e300}) {
    stream().launch(load(idle()), cover(1));
    const Event event = stream().record();
    stream().synchronize(seconds * 1s);
    EXPECT_TRUE(event.is_done());
  }
}

/// A fault leaves a GPU unusable to its process, so each of these tests starts a new one.
class Faults : public OnEveryDevice {
 protected:
  void expect_failure(const std::string& body, ErrorCode code) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(std::_Exit(run(body, code) ? 0 : 1), ::testing::ExitedWithCode(0), "");
  }

 private:
  static bool run(const std::string& body, ErrorCode code) {
    const std::string text =
        ".visible .entry fault(.param .u64 p) { .reg .b64 %d; .reg .pred %p; ld.param.u64 %d, "
        "[p]; " +
        body + " ret; }";
    const Stream own(device());
    const Buffer zero = own.upload(std::vector<std::uint64_t>{0});
    own.launch(load(KernelProgram<std::uint64_t*>(with_header(text), "fault")), {.block = {1}},
               zero);
    const auto result =
        fails_with([&] { own.synchronize(code == ErrorCode::time_limit ? 50ms : 60s); }, code, {});
    std::fputs(result.message(), stderr);
    return result;  // and the handles' destructors must return
  }
};
HEDDLE_TEST_ON_EVERY_DEVICE(Faults);

TEST_P(Faults, AStrayAddressIsAnError) {
  expect_failure(features().stored_pointers ? "ld.global.u64 %d, [%d]; st.global.u64 [%d], %d;"
                                            : "st.global.u64 [16], %d;",
                 ErrorCode::illegal_address);
}

TEST_P(Faults, AnEndlessKernelMeetsItsTimeLimit) {
  if (on_opencl()) {  // it refuses a loop that only waits
    return expect_failure(
        ".reg .b64 %v; again: ld.volatile.global.u64 %v, [%d]; st.volatile.global.u64 [%d], %v; "
        "setp.eq.u64 %p, %v, 0; @%p bra again;",
        ErrorCode::time_limit);
  }
  expect_failure(
      ".reg .b64 %v; again: ld.volatile.global.u64 %v, [%d]; setp.eq.u64 %p, %v, 0; @%p bra again;",
      on_check() ? ErrorCode::deadlock : ErrorCode::time_limit);
}

}  // namespace
}  // namespace heddle::test
