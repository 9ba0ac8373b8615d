// What the driver is given, and for how long it is kept.

#include <thread>

#include "backend/cuda/fake_gpu.hpp"

namespace heddle::test {
namespace {

using namespace std::chrono_literals;

TEST_F(FakeGpu, ListsGpusFirstAndOpensNoContext) {
  add_second_gpu();
  answer("cuDriverGetVersion", 12040);
  // Each differs from the others, so that a mix-up shows.
  answer("cuDeviceGetAttribute", {{1, 1024},
                                  {2, 1000},
                                  {3, 900},
                                  {4, 64},
                                  {5, 2147483647},
                                  {6, 65535},
                                  {7, 65000},
                                  {97, 101376},
                                  {16, 108},
                                  {75, 8},
                                  {76, 7}});
  std::vector<Device> devices = Device::list();
  std::erase_if(devices, [](const Device& each) { return each.info().id.starts_with("opencl"); });
  ASSERT_EQ(devices.size(), 4U);
  EXPECT_EQ(devices[0], Device::best());
  EXPECT_EQ(devices[0], Device::named("cuda"));
  EXPECT_EQ(devices[1], Device::named("cuda:1"));
  EXPECT_EQ(devices[2], Device::named("cpu"));
  EXPECT_EQ(devices[3], Device::named("check"));
  EXPECT_NE(devices[0], devices[1]);

  const DeviceInfo& info = devices[1].info();
  EXPECT_EQ(info.id, "cuda:1");
  EXPECT_EQ(info.name, "Heddle cpu (no GPU)");
  EXPECT_EQ(info.compute_capability, (ComputeCapability{8, 7}));
  EXPECT_EQ(info.processors, 108);
  EXPECT_EQ(info.limits.threads_per_block, 1024U);
  EXPECT_EQ(info.limits.block, (Dim3{1000, 900, 64}));
  EXPECT_EQ(info.limits.grid, (Dim3{2147483647, 65535, 65000}));
  EXPECT_EQ(info.limits.shared_bytes, 101376U);
  EXPECT_EQ(info.driver_version, 12040);
  EXPECT_EQ(gpu.calls["cuDevicePrimaryCtxRetain"], 0);
  HEDDLE_EXPECT_ERROR(Device::named("cuda:2"), device_unavailable, "the last is 'cuda:1'");
}

TEST_F(FakeGpu, HeedsWhatTheDriverSaysOfAKernel) {
  answer("cuFuncGetAttribute", {{0, 128}, {1, 49'000}});
  answer("cuDeviceGetAttribute", {{97, 101'376}});
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  EXPECT_EQ(scale.shape_for(cover(1000)).block, Dim3{128});
  HEDDLE_EXPECT_ERROR(stream.launch(scale, {.block = {129}}, true, nullptr, 1), invalid_launch,
                      "its registers allow at most 128");
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1).with_shared_bytes(52'377), true, nullptr, 1),
                      invalid_launch, "49000 static and 52377 dynamic");
  EXPECT_EQ(gpu.calls["cuLaunchKernel"], 0);
}

TEST_F(FakeGpu, RefusesWhatBelongsToAnotherDevice) {
  add_second_gpu();
  const Stream stream(Device::named("cuda:0"));
  const Stream other(Device::named("cuda:1"));
  const Scale scale = load_scale(stream.device());
  const Buffer<float> on_gpu(other.device(), 1);
  const Buffer<float> on_cpu(Device::named("cpu"), 1);
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1), true, on_gpu, 1), invalid_argument,
                      "is on cuda:0, but argument 2 ('data') is a buffer on cuda:1");
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1), {true, on_cpu, 1.0f}), invalid_argument,
                      "is a buffer on cpu");
  HEDDLE_EXPECT_ERROR(other.launch(scale, cover(1), true, nullptr, 1), invalid_argument,
                      "loaded on cuda:0, but the stream is on cuda:1");
  HEDDLE_EXPECT_ERROR(stream.download(on_gpu), invalid_argument, "cuda:0", "cuda:1");
  HEDDLE_EXPECT_ERROR(stream.upload(std::vector{1.0f}, on_cpu), invalid_argument, "is on cpu");
  HEDDLE_EXPECT_ERROR(stream.record().milliseconds_since(other.record()), invalid_argument,
                      "from an event on cuda:1");
  EXPECT_EQ(gpu.calls["cuLaunchKernel"], 0);
}

TEST_F(FakeGpu, LeavesOtherCodesContextCurrent) {
  limit_memory(1 << 20);
  std::uint64_t theirs = 0;
  call_driver("cuInit", 0);
  call_driver("cuCtxCreate_v2", &theirs, 0, 0);
  {
    const Stream stream(Device::best());
    stream.launch(load_scale(stream.device()), cover(1), true, stream.upload(std::vector{1.0f}), 1);
    HEDDLE_EXPECT_ERROR(Buffer<char>(stream.device(), (1 << 20) + 1), out_of_memory,
                        "device_test.cpp", "allocating 1048577 bytes on cuda:0");
  }
  std::uint64_t current = 0;
  call_driver("cuCtxGetCurrent", &current);
  EXPECT_EQ(current, theirs);
  call_driver("cuCtxDestroy_v2", theirs);
}

TEST_F(FakeGpu, KeepsBuffersAndModulesUntilTheirWorkIsDone) {
  const Stream stream(Device::best());
  stream.launch(load_scale(stream.device()), cover(1), true, Buffer<float>(stream.device(), 1), 1);
  EXPECT_EQ(buffers(), 1);
  EXPECT_EQ(modules(), 1);
  stream.synchronize();
  EXPECT_EQ(buffers(), 0);
  EXPECT_EQ(modules(), 0);
}

TEST_F(FakeGpu, AStreamsDestructorWaitsBeforeItLetsGo) {
  watch("cuMemFree_v2", [&](auto&) { EXPECT_GT(gpu.calls["cuStreamSynchronize"], 0); });
  const Stream stream(Device::best());
  stream.launch(load_scale(stream.device()), cover(1), true, Buffer<float>(stream.device(), 1), 1);
}

TEST_F(FakeGpu, KeepsABoundedAmountWithoutAWait) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  keep_up(true);
  for (int i = 0; i < 200; ++i)
    stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), 1), 1);
  EXPECT_LT(buffers(), 40);

  stream.synchronize();
  keep_up(false);
  for (int i = 0; i < 6400; ++i) {
    // The first buffers show a release that comes too early; the others are empty, for speed.
    stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), i < 100 ? 1 : 0), 1);
    if (i == 1000) {
      EXPECT_EQ(buffers(), 100);
    }
  }
  EXPECT_LE(events(), 64);  // one for each 32 launches that are kept
}

TEST_F(FakeGpu, MemoryThatOnlyQueuedWorkHoldsIsReclaimed) {
  limit_memory(1 << 20);
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  for (int i = 0; i < 3; ++i) {
    stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), (1 << 20) / 5), 1);
  }
  EXPECT_EQ(gpu.successes["cuLaunchKernel"], 3);
}

TEST_F(FakeGpu, ThreadsShareAStream) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 1; i <= 200; ++i) {
        stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), 1), 1);
        if (i % 50 == 0) stream.synchronize();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(gpu.successes["cuLaunchKernel"], 800);
  EXPECT_EQ(buffers(), 0);
}

TEST_F(FakeGpu, NothingWaitsForAnEndlessKernelAfterItsTimeLimit) {
  may_leak = true;
  {
    const Stream stream(Device::best());
    const Buffer<float> unused(stream.device(), 1);
    stream.launch(load_scale(stream.device()), cover(1), true, Buffer<float>(stream.device(), 1),
                  1);
    keep_up(false);
    HEDDLE_EXPECT_ERROR(stream.synchronize(1ms), time_limit, "0.001 s", "cannot be stopped");
  }
  for (const char* would_wait :
       {"cuStreamSynchronize", "cuEventSynchronize", "cuMemFree_v2", "cuModuleUnload",
        "cuStreamDestroy_v2", "cuDevicePrimaryCtxRelease_v2"}) {
    EXPECT_EQ(gpu.calls[would_wait], 0) << would_wait;
  }
}

TEST_F(FakeGpu, ReleasesCatchUpWhenAnOverdueKernelEnds) {
  keep_up(false);
  const Stream stream(Device::best());
  {
    const Buffer<float> unused(stream.device(), 1);
    stream.launch(load_scale(stream.device()), cover(1), true, nullptr, 1);
    HEDDLE_EXPECT_ERROR(stream.synchronize(0s), time_limit, "time limit");
  }
  EXPECT_EQ(buffers(), 1);
  keep_up(true);
  stream.synchronize(1h);
  EXPECT_EQ(buffers(), 0);
}

}  // namespace
}  // namespace heddle::test
