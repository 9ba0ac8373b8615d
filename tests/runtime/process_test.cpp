// Forks and static destructors.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using Saxpy = Kernel<int, float, const float*, float*>;

/// Without a wait of the host's own, so that only a worker thread can do it.
bool triples(const Saxpy& kernel, const Stream& stream, std::uint32_t threads = 256) {
  const Buffer y = stream.allocate<float>(3000);
  stream.fill(y, 1);
  stream.launch(kernel, cover(3000).with_block({threads}), 3000, 2, y, y);
  for (const Event done = stream.record(); !done.is_done();) std::this_thread::yield();
  return stream.download(y) == std::vector<float>(3000, 3);
}

bool holds_in_a_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::_Exit(check() ? 0 : 1);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(Fork, TheChildUsesTheCpuWhateverOtherThreadsWereDoing) {
  const Device cpu = Device::named("cpu");
  const Saxpy kernel = cpu.load(saxpy());
  const Stream stream(cpu);
  ASSERT_TRUE(triples(kernel, stream));
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Buffer<int> from_the_arena(cpu, 1);
      EXPECT_TRUE(triples(kernel, Stream(cpu)));
    }
  });
  for (int i = 0; i < 20; ++i) {
    // The first also compiles.
    ASSERT_TRUE(holds_in_a_child([&] { return triples(kernel, stream, i == 0 ? 96 : 256); })) << i;
  }
}

TEST(Fork, WorkThatWasUnfinishedFailsInTheChildAlone) {
  const Device cpu = Device::named("cpu");
  const Saxpy kernel = cpu.load(saxpy());
  const Stream stream(cpu);
  const Stream waiting(cpu);
  const HostBuffer<int> flag(cpu, 1);
  flag.host()[0] = 0;
  stream.launch(cpu.load(spin()), {.block = {1}}, flag);
  waiting.wait(stream.record());
  EXPECT_TRUE(holds_in_a_child([&] {
    return fails_with([&] { stream.synchronize(); }, ErrorCode::kernel_failed, {"fork"}) &&
           fails_with([&] { waiting.synchronize(); }, ErrorCode::kernel_failed, {"fork"}) &&
           triples(kernel, stream);
  }));
  std::atomic_ref(flag.host()[0]) = 1;
  EXPECT_TRUE(triples(kernel, waiting));
}

/// Made before Heddle's first use, and so destroyed after whatever that sets up.
struct LastToGo {
  std::optional<Stream> stream;
  std::optional<Saxpy> kernel;
  std::optional<Buffer<float>> data;

  ~LastToGo() {
    const bool works = triples(*kernel, *stream) && triples(*kernel, *stream, 64) &&
                       triples(Device::named("cpu").load(saxpy()), Stream(Device::named("cpu")));
    std::fputs(works ? "it works" : "it fails", stderr);
    stream->launch(*kernel, cover(3000), 3000, 2, *data, *data);
  }
};

TEST(StaticDestructors, MayLoadCompileAndLaunchOnTheCpu) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable no_cache("HEDDLE_CACHE_MIB", "0");
  const auto use_and_exit = [] {
    static LastToGo last;
    const Device cpu = Device::named("cpu");
    last.stream.emplace(cpu);
    last.kernel = cpu.load(saxpy());
    last.data = last.stream->upload(std::vector<float>(3000));
    std::exit(triples(*last.kernel, *last.stream) ? 0 : 1);
  };
  EXPECT_EXIT(use_and_exit(), ::testing::ExitedWithCode(0), "it works");
}

}  // namespace
}  // namespace heddle::test
