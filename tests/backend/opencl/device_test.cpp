// What the shared device tests cannot ask of an OpenCL device.

#include <sys/wait.h>
#include <unistd.h>

#include "backend/cpu/kernel_text.hpp"
#include "backend/opencl/on_opencl.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

/// Takes `n` steps of a generator, and stores where it ends.
const Program stepping = kernel_with(R"(ld.global.u32 %r1, [%data];
again: mad.lo.u32 %r1, %r1, 1664525, 1013904223; sub.u64 %n, %n, 1; setp.ne.u64 %p0, %n, 0;
@%p0 bra again; st.global.u32 [%data], %r1;)");

std::uint32_t stepped(std::uint32_t value, std::uint64_t steps) {
  while (steps-- > 0) value = value * 1664525 + 1013904223;
  return value;
}

TEST_F(Translated, AStreamWaitsForTheSlowKernelOfAnother) {
  constexpr std::uint64_t steps = 20'000'000;
  const Stream producer(device());
  const Stream consumer(device());
  const Buffer data = producer.upload(Words{1});
  const Buffer<std::uint32_t> seen(device(), 1);
  const Event start = producer.record();
  producer.launch(device().load(stepping).kernel("k"), {.block = {1}}, {data, steps});
  const Event end = producer.record();
  consumer.wait(end);
  consumer.copy(data, seen);
  EXPECT_EQ(consumer.download(seen), Words{stepped(1, steps)});
  EXPECT_TRUE(end.is_done());
  EXPECT_GT(end.milliseconds_since(start), 0);
}

TEST_F(Translated, ItSharesAProcessWithTheCpuWhicheverCompilesFirst) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable no_cache("HEDDLE_CACHE_MIB", "0");
  const ScopedVariable no_pocl_cache("POCL_KERNEL_CACHE", "0");
  const auto use_in_turn = [](const std::vector<Device>& devices) {
    for (const Device& each : devices) {
      const Stream stream(each);
      const Buffer data = stream.upload(Words{1});
      const AnyKernel kernel = each.load(stepping).kernel("k");
      stream.launch(kernel, {.block = {1}}, {data, std::uint64_t{9}});
      if (stream.download(data) != Words{stepped(1, 9)} ||
          kernel.prepare({1}).path == ExecutionPlan::Path::interpreter)
        std::exit(1);
    }
    std::exit(0);
  };
  const Device cpu = Device::named("cpu");
  EXPECT_EXIT(use_in_turn({cpu, device(), cpu}), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(use_in_turn({device(), cpu, device()}), testing::ExitedWithCode(0), "");
}

TEST_F(Translated, TheChildOfAForkIsToldThatItCannotUseIt) {
  const Stream stream(device());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::_Exit(
        fails_with([&] { (void)stream.upload(Words{1}); }, ErrorCode::device_unavailable, {"fork"})
            ? 0
            : 1);
  }
  int status = 1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(Translated, ImposedLimitsAreReportedAndKept) {
  const ScopedVariable limits("HEDDLE_OPENCL_LIMITS", "threads=256,local=32768,memory=4096");
  const Device small = Device::named(device().info().id);
  EXPECT_EQ(small.info().limits.threads_per_block, 256U);
  EXPECT_EQ(small.info().limits.shared_bytes, 32768U - 2368);
  HEDDLE_EXPECT_ERROR(run_on(small, stepping, {.block = {257}}, {1}, 1), invalid_launch, "256");
  HEDDLE_EXPECT_ERROR(Buffer<char>(small, 4097), out_of_memory, "4097 bytes");
  HEDDLE_EXPECT_ERROR(
      small.load(kernel_with(".shared .u32 all[8193]; st.shared.u32 [all], %t;")).kernel("k"),
      limit_exceeded, "shared memory", "32768");
  for (const char* wrong : {"threads", "threads=0", "f64=2", "colour=1", "local=1k", "f64=0,"}) {
    const ScopedVariable other("HEDDLE_OPENCL_LIMITS", wrong);
    HEDDLE_EXPECT_ERROR(Device::named("opencl"), invalid_argument, "HEDDLE_OPENCL_LIMITS has");
  }
}

TEST_F(Translated, AnAddressThatIsInNoBufferIsRefused) {
  const Stream stream(device());
  const AnyKernel kernel = device().load(stepping).kernel("k");
  HEDDLE_EXPECT_ERROR(
      [&] {
        stream.launch(kernel, {.block = {1}}, {std::uint64_t{4096}, std::uint64_t{1}});
        stream.synchronize();
      }(),
      invalid_argument, "0x1000", "in no buffer");
}

}  // namespace
}  // namespace heddle::test
