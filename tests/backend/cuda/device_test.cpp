// What the driver is given, and for how long it is kept.

#include <cstring>
#include <thread>

#include "backend/cuda/fake_gpu.hpp"

namespace heddle::test {
namespace {

using fake::Kind;
using namespace std::chrono_literals;

template <class T>
std::vector<std::byte> bytes_of(T value) {
  std::vector<std::byte> bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

TEST_F(FakeGpu, ListsGpusFirstAndOpensNoContext) {
  const std::vector<Device> devices = Device::list();
  ASSERT_EQ(devices.size(), 4U);
  EXPECT_EQ(devices[0], Device::best());
  EXPECT_EQ(devices[0], Device::named("cuda"));
  EXPECT_EQ(devices[1], Device::named("cuda:1"));
  EXPECT_EQ(devices[2], Device::named("cpu"));
  EXPECT_EQ(devices[3], Device::named("check"));
  EXPECT_NE(devices[0], devices[1]);

  const DeviceInfo& info = devices[1].info();
  EXPECT_EQ(info.id, "cuda:1");
  EXPECT_EQ(info.name, "Fake GPU 1");
  EXPECT_EQ(info.compute_capability, (ComputeCapability{8, 7}));
  EXPECT_EQ(info.processors, 108);
  EXPECT_EQ(info.limits.threads_per_block, 1024U);
  EXPECT_EQ(info.limits.block, (Dim3{1000, 900, 64}));
  EXPECT_EQ(info.limits.grid, (Dim3{2147483647, 65535, 65000}));
  EXPECT_EQ(info.limits.shared_bytes, 101376U);
  EXPECT_EQ(info.driver_version, 12040);
  EXPECT_TRUE(gpu.retains.empty());
  HEDDLE_EXPECT_ERROR(Device::named("cuda:2"), device_unavailable, "the last is 'cuda:1'");
}

TEST_F(FakeGpu, CopiesAndCountsMemory) {
  const Stream stream(Device::named("cuda:1"));
  std::vector<int> host = {1, 2, 3, 4, 5, 6};
  const Buffer buffer = stream.upload(host);
  host.assign(6, 0);  // the upload has finished with it
  stream.upload(std::vector{7, 8}, buffer.slice(1, 6, {.step = 3}));
  EXPECT_EQ(stream.download(buffer), (std::vector{1, 7, 3, 4, 8, 6}));
  EXPECT_TRUE(stream.download(stream.upload(std::vector<int>{})).empty());
  EXPECT_EQ(stream.device().memory().total_bytes, gpu.memory_bytes);
  EXPECT_EQ(stream.device().memory().free_bytes, gpu.memory_bytes - 24);
}

TEST_F(FakeGpu, GivesTheDriverTheTextTheShapeAndTheArguments) {
  const Stream stream(Device::named("cuda:1"));
  const Buffer<float> data(stream.device(), 10);
  const Scale scale = load_scale(stream.device());
  stream.launch(scale, {.grid = {2, 3, 4}, .block = {5, 6, 7}, .shared_bytes = 80}, true,
                data.slice(3, 10), 2.5f);
  stream.launch(scale, cover(0), true, data, 1);

  EXPECT_EQ(gpu.loaded_texts, std::vector<std::string>{ptx});
  ASSERT_EQ(gpu.launches.size(), 1U);
  const fake::Launch& launch = gpu.launches[0];
  EXPECT_EQ(launch.device, 1);
  EXPECT_EQ(launch.kernel, "scale");
  EXPECT_EQ(launch.shape, (std::vector<unsigned>{2, 3, 4, 5, 6, 7, 80}));
  EXPECT_EQ(gpu.objects.at(data.address()).bytes.size(), 40U);
  EXPECT_TRUE(launch.arguments ==
              (std::vector{bytes_of(true), bytes_of(data.address() + 12), bytes_of(2.5f)}));
  EXPECT_EQ(scale.prepare({32}).path, ExecutionPlan::Path::native);
}

TEST_F(FakeGpu, HeedsWhatTheDriverSaysOfAKernel) {
  gpu.kernel_max_threads = 128;
  gpu.kernel_shared_bytes = 49'000;
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  EXPECT_EQ(scale.shape_for(cover(1000)).block, Dim3{128});
  HEDDLE_EXPECT_ERROR(stream.launch(scale, {.block = {129}}, true, nullptr, 1), invalid_launch,
                      "its registers allow at most 128");
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1).with_shared_bytes(52'377), true, nullptr, 1),
                      invalid_launch, "49000 static and 52377 dynamic");
  EXPECT_TRUE(gpu.launches.empty());
}

TEST_F(FakeGpu, RefusesWhatBelongsToAnotherDevice) {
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
  EXPECT_TRUE(gpu.launches.empty());
}

TEST_F(FakeGpu, LeavesOtherCodesContextCurrent) {
  context_stack = {77};
  {
    const Stream stream(Device::best());
    stream.launch(load_scale(stream.device()), cover(1), true, stream.upload(std::vector{1.0f}), 1);
    HEDDLE_EXPECT_ERROR(Buffer<char>(stream.device(), gpu.memory_bytes + 1), out_of_memory,
                        "device_test.cpp", "allocating 1048577 bytes on cuda:0");
  }
  EXPECT_EQ(context_stack, std::vector<std::uint64_t>{77});
  context_stack.clear();
}

TEST_F(FakeGpu, EventsTimeTheWorkBetweenThem) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  stream.launch(scale, cover(1), true, nullptr, 1);
  const Event start = stream.record();
  for (int i = 0; i < 2; ++i) stream.launch(scale, cover(1), true, nullptr, 1);
  const Event end = stream.record();
  EXPECT_FALSE(end.is_done());
  EXPECT_EQ(end.milliseconds_since(start), 3.0);
  EXPECT_TRUE(end.is_done());
}

TEST_F(FakeGpu, KeepsBuffersAndModulesUntilTheirWorkIsDone) {
  const Stream stream(Device::best());
  stream.launch(load_scale(stream.device()), cover(1), true, Buffer<float>(stream.device(), 1), 1);
  EXPECT_EQ(gpu.count(Kind::memory), 1U);
  EXPECT_EQ(gpu.count(Kind::module), 1U);
  stream.synchronize();
  EXPECT_EQ(gpu.count(Kind::memory), 0U);
  EXPECT_EQ(gpu.count(Kind::module), 0U);
  // The stream's destructor must wait for this one.
  stream.launch(load_scale(stream.device()), cover(1), true, Buffer<float>(stream.device(), 1), 1);
}

TEST_F(FakeGpu, KeepsABoundedAmountWithoutAWait) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  gpu.keeps_up = true;
  for (int i = 0; i < 200; ++i)
    stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), 1), 1);
  EXPECT_LT(gpu.objects.size(), 40U);

  gpu.keeps_up = false;
  for (int i = 0; i < 6400; ++i) {
    // The first buffers show a release that comes too early; the others are empty, for speed.
    stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), i < 100 ? 1 : 0), 1);
  }
  EXPECT_LE(gpu.count(Kind::event), 64U);  // one for each 32 launches that are kept
}

TEST_F(FakeGpu, MemoryThatOnlyQueuedWorkHoldsIsReclaimed) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  for (int i = 0; i < 3; ++i) {
    stream.launch(scale, cover(1), true, Buffer<float>(stream.device(), gpu.memory_bytes / 5), 1);
  }
  EXPECT_EQ(gpu.launches.size(), 3U);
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
  EXPECT_EQ(gpu.launches.size(), 800U);
  EXPECT_EQ(gpu.count(Kind::memory), 0U);
}

TEST_F(FakeGpu, NothingWaitsForAnEndlessKernelAfterItsTimeLimit) {
  const Stream stream(Device::best());
  const Buffer<float> unused(stream.device(), 1);
  stream.launch(load_scale(stream.device()), cover(1), true, Buffer<float>(stream.device(), 1), 1);
  gpu.is_hung = true;
  HEDDLE_EXPECT_ERROR(stream.synchronize(1ms), time_limit, "0.001 s", "cannot be stopped");
}

TEST_F(FakeGpu, ReleasesCatchUpWhenAnOverdueKernelEnds) {
  const Stream stream(Device::best());
  {
    const Buffer<float> unused(stream.device(), 1);
    stream.launch(load_scale(stream.device()), cover(1), true, nullptr, 1);
    HEDDLE_EXPECT_ERROR(stream.synchronize(0s), time_limit, "time limit");
  }
  EXPECT_EQ(gpu.count(Kind::memory), 1U);
  gpu.keeps_up = true;
  stream.synchronize(1h);
  EXPECT_EQ(gpu.count(Kind::memory), 0U);
}

}  // namespace
}  // namespace heddle::test
