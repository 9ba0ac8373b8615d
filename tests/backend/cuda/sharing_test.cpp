// Several GPUs, graphs, and what is shared with other code.

#include <sys/wait.h>
#include <unistd.h>

#include "backend/cuda/fake_gpu.hpp"

namespace heddle::test {
namespace {

using namespace std::chrono_literals;

TEST_F(FakeGpu, CopiesBetweenGpusWithOrWithoutDirectAccess) {
  add_second_gpu();
  for (const bool has_access : {false, true}) {
    answer("cuDeviceCanAccessPeer", has_access ? 1 : 0);
    const Stream first(Device::named("cuda:0"));
    const Stream second(Device::named("cuda:1"));
    const View source = first.upload(std::vector{1, 2, 3, 4, 5, 6}).reshape({2, 3});
    const Buffer<int> pulled(second.device(), {3, 2});
    second.wait(first.record());
    second.copy(source, pulled.transpose());
    second.copy(pulled.transpose().slice(1, 2), source.slice(0, 1));
    EXPECT_EQ(second.download(pulled), (std::vector{1, 4, 2, 5, 3, 6}));
    EXPECT_EQ(first.download(source), (std::vector{4, 5, 6, 4, 5, 6}));
    EXPECT_EQ(gpu.calls["cuCtxEnablePeerAccess"], has_access ? 1 : 0);
    HEDDLE_EXPECT_ERROR(second.copy(source.transpose(), pulled), invalid_argument,
                        "on cuda:0 that is not contiguous");
    HEDDLE_EXPECT_ERROR(second.copy(source, source), invalid_argument, "is on cuda:0");
    HEDDLE_EXPECT_ERROR(second.fill(source, 0), invalid_argument, "is on cuda:0");
  }
}

TEST_F(FakeGpu, TheCpuIsNoPeerButItsStreamsWaitForAGpu) {
  const Stream stream(Device::best());
  const Stream on_cpu(Device::named("cpu"));
  const Buffer data = stream.upload(std::vector{1});
  const Event uploaded = stream.record();
  on_cpu.wait(uploaded);
  EXPECT_TRUE(uploaded.is_done());
  HEDDLE_EXPECT_ERROR(stream.copy(data, Buffer<int>(on_cpu.device(), 1)), invalid_argument,
                      "is on cpu", "Download");
  HEDDLE_EXPECT_ERROR(on_cpu.launch(Graph(stream.device(), [](const Stream&) {})), invalid_argument,
                      "recorded for cuda:0");
}

TEST_F(FakeGpu, TransfersTakeOneCallEachAndNoWait) {
  const Stream stream(Device::best());
  const Buffer<int> matrix(stream.device(), {1000, 8});
  const View column = matrix.slice(3, 4, {.axis = 1});
  stream.fill(matrix.transpose(), 0);
  stream.upload(std::vector(1000, 5), column);
  stream.copy(column, HostBuffer<int>(stream.device(), 1000));
  EXPECT_EQ(gpu.calls["cuMemsetD32Async"], 1);
  EXPECT_EQ(gpu.calls["cuLaunchKernel"], 2);
  EXPECT_EQ(gpu.calls["cuMemcpyAsync"] + gpu.calls["cuStreamSynchronize"] +
                gpu.calls["cuEventSynchronize"],
            0);
}

TEST_F(FakeGpu, UploadsPinABoundedAmount) {
  keep_up(false);
  const Stream stream(Device::best());
  const std::vector<char> host(std::size_t{4} << 20);
  const Buffer<char> buffer(stream.device(), host.size());
  for (int i = 0; i < 40; ++i) stream.upload(host, buffer);
  EXPECT_EQ(gpu.calls["cuMemHostAlloc"], 16);
  stream.synchronize();
  stream.device().trim();
  EXPECT_EQ(pinned_buffers(), 0);
}

TEST_F(FakeGpu, ThePoolIsBoundedAndGivesWayToOtherAllocations) {
  constexpr std::size_t memory_bytes = 1 << 20;
  limit_memory(memory_bytes);
  const Stream stream(Device::best());
  for (std::size_t kibibytes = 1; kibibytes < 200; ++kibibytes) {
    static_cast<void>(stream.allocate<char>(kibibytes << 10));
    stream.synchronize();
  }
  const std::size_t kept = memory_bytes - stream.device().memory().free_bytes;
  EXPECT_GT(kept, 0U);
  EXPECT_LE(kept, memory_bytes / 4);
  EXPECT_EQ(stream.allocate<char>(memory_bytes - 1).size(), memory_bytes - 1);
}

TEST_F(FakeGpu, AnOverdueKernelsPooledMemoryIsNotReusedWhenItsStreamGoes) {
  keep_up(false);
  const Device device = Device::best();
  std::uint64_t address = 0;
  {
    const Stream stream(device);
    const Buffer data = stream.allocate<float>(1);
    address = data.address();
    stream.launch(load_scale(device), cover(1), true, data, 1);
    HEDDLE_EXPECT_ERROR(stream.synchronize(0s), time_limit, "time limit");
  }
  EXPECT_NE(Stream(device).allocate<float>(1).address(), address);
  keep_up(true);
}

TEST_F(FakeGpu, AReplayIsOneCallUnlessTheCaptureWasSpoilt) {
  const Stream stream(Device::best());
  const auto record = [](const Stream& recording) {
    const Scale scale = load_scale(recording.device());
    for (int i = 0; i < 3; ++i)
      recording.launch(scale, cover(1), true, Buffer<float>(recording.device(), 1), 1);
  };
  const auto launch_twice = [&] {
    const Graph graph(stream.device(), record);
    gpu.calls.clear();
    for (int i = 0; i < 2; ++i) stream.launch(graph);
  };
  for (const bool is_spoilt : {false, true}) {
    if (is_spoilt) {
      gpu.replacements["cuStreamEndCapture"] = [&](fake::Arguments& arguments) {
        call_driver("cuStreamEndCapture", arguments[0], 0);
        return 901;
      };
    }
    launch_twice();
    stream.synchronize();
    EXPECT_EQ(gpu.calls["cuGraphLaunch"], is_spoilt ? 0 : 2);
    EXPECT_EQ(gpu.calls["cuLaunchKernel"], is_spoilt ? 6 : 0);
  }
  gpu.replacements.clear();
  gpu.results["cuLaunchKernel"] = 701;
  HEDDLE_EXPECT_ERROR(Graph(stream.device(), record), invalid_launch, "kernel 'scale'");
}

TEST_F(FakeGpu, AdoptsOtherCodesObjectsAndLeavesThemToIt) {
  add_second_gpu();
  const Device device = Device::named("cuda:1");
  ASSERT_EQ(call_driver("cuCtxPushCurrent_v2", device.native_handle()), 0);
  void* theirs = nullptr;
  std::uint64_t address = 0;
  ASSERT_EQ(call_driver("cuStreamCreate", &theirs, 1U), 0);
  ASSERT_EQ(call_driver("cuMemAlloc_v2", &address, std::size_t{8}), 0);

  std::optional memory = View<int>::adopt(device, address, 2);
  Stream::adopt(device, theirs).fill(*memory, 0x01010101);
  std::uint64_t filled = 0;
  ASSERT_EQ(call_driver("cuMemcpyDtoH_v2", &filled, address, sizeof filled), 0);
  EXPECT_EQ(filled, 0x0101010101010101U);
  HEDDLE_EXPECT_ERROR(Stream::adopt(Device::named("cuda:0"), theirs), invalid_argument,
                      "primary context of cuda:0");
  HEDDLE_EXPECT_ERROR(Stream::adopt(device, reinterpret_cast<void*>(2)), invalid_argument,
                      "per-thread");
  HEDDLE_EXPECT_ERROR(View<int>::adopt(device, address, 3), invalid_argument,
                      "cannot reach 12 bytes");
  expected_refusals = {"cuPointerGetAttribute 1"};
  EXPECT_EQ(call_driver("cuFuncLoad", load_scale(device).native_handle()), 0);

  EXPECT_EQ(call_driver("cuStreamDestroy_v2", theirs), 0);
  memory.reset();
  EXPECT_EQ(call_driver("cuMemFree_v2", address), 0);
  call_driver("cuCtxSetCurrent", 0);
}

TEST_F(FakeGpu, MemoryCannotBeBorrowedTwice) {
  expected_refusals = {"cuMemHostRegister_v2 712"};
  std::vector<int> own(10);
  const auto first = HostBuffer<int>::borrow(Device::best(), own);
  HEDDLE_EXPECT_ERROR(HostBuffer<int>::borrow(Device::best(), std::span(own).last(2)),
                      invalid_argument, "sharing_test.cpp:", "pinned already");
}

TEST_F(FakeGpu, AForkedChildIsToldWhyAndNeverCallsTheDriver) {
  std::optional<Stream> stream(Device::best());
  std::optional data = stream->upload(std::vector{1});
  const pid_t child = fork();
  if (child == 0) {
    gpu.calls.clear();
    const bool is_told = fails_with([&] { stream->fill(*data, 2); }, ErrorCode::device_unavailable,
                                    {"before a fork"});
    data.reset();
    stream.reset();
    std::_Exit(is_told && gpu.calls.empty() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace heddle::test
