// Streams, events, callbacks and graphs. On `check`, a missing order is also a finding.

#include <atomic>
#include <functional>
#include <set>
#include <thread>

#include "libcuda/api/fixture.hpp"

extern "C" CUresult cuStreamGetId_ptsz(CUstream stream, unsigned long long* id);  // NOLINT

namespace heddle::test {
namespace {

void count_call(void* count) { ++*static_cast<std::atomic<int>*>(count); }

CUstreamCaptureStatus capture_status(CUstream stream) {
  CUstreamCaptureStatus status{};
  EXPECT_OK(cuStreamIsCapturing(stream, &status));
  return status;
}

TEST_F(Driver, TheLegacyStreamAndBlockingStreamsTakeTurns) {
  const CUdeviceptr number = upload({0});
  CUstream first = make_stream();
  CUstream second = make_stream();
  Gate gate(first);
  int digit = 0;
  for (CUstream stream : {first, CUstream{}, second, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD})
    EXPECT_OK(append(stream, number, ++digit));
  EXPECT_OK(cuStreamDestroy(first));  // which does not wait
  for (CUstream stream : {CUstream{}, second, CU_STREAM_PER_THREAD})
    EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
  gate.open();
  EXPECT_EQ(download(number)[0], 12345);
  EXPECT_OK(cuStreamQuery(second));
}

TEST_F(Driver, ANonBlockingStreamPassesTheLegacyOne) {
  const CUdeviceptr number = upload({0});
  CUstream stream = make_stream(CU_STREAM_NON_BLOCKING);
  const Gate gate(nullptr);
  EXPECT_OK(cuStreamQuery(stream));
  if (on_check()) return;  // which runs one command at a time
  // A thread that waits runs the work itself, so a worker at the gate holds nothing up.
  EXPECT_OK(append(stream, number, 7));
  int result = 0;
  EXPECT_OK(cuMemcpyDtoHAsync(&result, number, 4, stream));
  EXPECT_EQ(result, 7);
}

TEST_F(Driver, EachThreadHasItsOwnDefaultStream) {
  unsigned long long legacy = 0;
  unsigned long long own = 0;
  unsigned long long by_suffix = 0;
  unsigned long long other = 0;
  EXPECT_OK(cuStreamGetId(nullptr, &legacy));
  EXPECT_OK(cuStreamGetId(CU_STREAM_PER_THREAD, &own));
  EXPECT_OK(cuStreamGetId_ptsz(nullptr, &by_suffix));
  const CUdeviceptr number = upload({0});
  Gate gate(nullptr);
  std::thread([&] {
    EXPECT_OK(cuCtxSetCurrent(context));
    EXPECT_OK(cuStreamGetId_ptsz(nullptr, &other));
    EXPECT_OK(append(CU_STREAM_PER_THREAD, number, 3));  // which outlives the thread
  }).join();
  EXPECT_EQ(own, by_suffix);
  EXPECT_EQ((std::set{legacy, own, other}).size(), 3U);
  gate.open();
  EXPECT_EQ(download(number)[0], 3);
}

TEST_F(Driver, AnEventOrdersStreamsAndTimesThem) {
  const CUdeviceptr number = upload({0});
  CUstream first = make_stream(CU_STREAM_NON_BLOCKING);
  CUstream second = make_stream(CU_STREAM_NON_BLOCKING);
  CUevent start = make_event();
  CUevent end = make_event();
  float milliseconds = 0;
  EXPECT_OK(cuEventQuery(start));
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuEventRecord(start, first));
  EXPECT_OK(cuEventSynchronize(start));
  Gate gate(first);
  EXPECT_OK(append(first, number, 1));
  EXPECT_OK(cuEventRecord(end, first));
  EXPECT_OK(cuStreamWaitEvent(second, end, 0));
  EXPECT_OK(append(second, number, 2));
  EXPECT_EQ(cuEventQuery(end), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_NOT_READY);
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  gate.open();
  while (cuStreamQuery(second) == CUDA_ERROR_NOT_READY) std::this_thread::yield();
  EXPECT_EQ(download(number)[0], 12);
  EXPECT_OK(cuEventElapsedTime(&milliseconds, start, end));
  EXPECT_GE(milliseconds, 3);
}

TEST_F(Driver, ACallbackRunsInItsTurnAndMayOnlyAskForAnErrorsWords) {
  CUdeviceptr number = 0;
  EXPECT_OK(cuMemAllocManaged(&number, 4, CU_MEM_ATTACH_GLOBAL));
  int* seen = reinterpret_cast<int*>(number);
  *seen = 0;
  const auto append_two = [](void* value) {
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_NOT_PERMITTED);
    const char* words = nullptr;
    EXPECT_OK(cuGetErrorString(CUDA_SUCCESS, &words));
    EXPECT_OK(cuGetErrorName(CUDA_SUCCESS, &words));
    EXPECT_STREQ(words, "CUDA_SUCCESS");
    *static_cast<int*>(value) = 10 * *static_cast<int*>(value) + 2;
  };
  EXPECT_OK(append(nullptr, number, 1));
  EXPECT_OK(cuLaunchHostFunc(nullptr, append_two, seen));
  EXPECT_OK(append(nullptr, number, 3));
  EXPECT_OK(cuStreamSynchronize(nullptr));
  EXPECT_EQ(*seen, 123);
}

TEST_F(Driver, ThreadsShareAContextAndMakeTheirOwn) {
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 60; ++i) {
        CUcontext own = nullptr;
        EXPECT_OK(cuCtxCreate(&own, nullptr, 0, 0));
        EXPECT_OK(cuCtxPushCurrent(context));
        const CUdeviceptr number = upload({i});
        CUstream stream = make_stream();
        EXPECT_OK(append(stream, number, 1));
        EXPECT_OK(cuStreamDestroy(stream));
        EXPECT_OK(append(nullptr, number, 2));
        EXPECT_EQ(download(number)[0], 100 * i + 12);
        EXPECT_OK(cuMemFree(number));
        EXPECT_OK(cuCtxPopCurrent(nullptr));
        EXPECT_OK(cuCtxDestroy(own));
      }
    });
  }
}

TEST_F(Driver, AGraphReplaysBranchesCopiesCallbacksAndItsOwnMemory) {
  const CUdeviceptr number = upload({0});
  CUstream stream = make_stream();
  CUstream branch = make_stream();
  CUevent event = make_event();
  CUdeviceptr scratch = 0;
  int host = 0;
  std::atomic<int> calls = 0;
  EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(cuMemAllocAsync(&scratch, 4, stream));
  EXPECT_OK(cuMemcpyHtoDAsync(scratch, &host, 4, stream));
  EXPECT_OK(cuEventRecord(event, stream));
  EXPECT_OK(cuStreamWaitEvent(branch, event, 0));
  EXPECT_EQ(capture_status(branch), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_OK(append(branch, scratch, 1));
  EXPECT_OK(cuLaunchHostFunc(stream, count_call, &calls));
  EXPECT_OK(cuEventRecord(event, branch));
  EXPECT_OK(cuStreamWaitEvent(stream, event, 0));
  EXPECT_OK(cuMemcpyDtoDAsync(number, scratch, 4, stream));
  EXPECT_OK(cuMemFreeAsync(scratch, stream));
  CUgraph graph = nullptr;
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_EQ(capture_status(branch), CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(download(number)[0] + calls, 0);

  std::size_t count = 8;
  CUgraphNode nodes[8];
  CUgraphNodeType type{};
  EXPECT_OK(cuGraphGetNodes(graph, nodes, &count));
  EXPECT_OK(cuGraphNodeGetType(nodes[3], &type));
  EXPECT_EQ((std::pair{count, type}), (std::pair{std::size_t{6}, CU_GRAPH_NODE_TYPE_HOST}));
  CUgraphExec replay = nullptr;
  EXPECT_OK(cuGraphInstantiate(&replay, graph, 0));
  EXPECT_OK(cuGraphDestroy(graph));
  for (host = 1; host < 3; ++host) {
    EXPECT_OK(cuGraphLaunch(replay, stream));
    EXPECT_OK(cuGraphLaunch(replay, branch));
    EXPECT_EQ(download(number)[0], 10 * host + 1);
  }
  EXPECT_EQ(calls, 4);
  EXPECT_OK(cuGraphExecDestroy(replay));
  EXPECT_EQ(cuGraphLaunch(replay, stream), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Driver, EachLaunchOfAGraphAllocatesAndFreesAnew) {
  CUstream stream = make_stream();
  const auto capture = [&](const auto& work) {
    CUgraph graph = nullptr;
    CUgraphExec replay = nullptr;
    EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    work();
    EXPECT_OK(cuStreamEndCapture(stream, &graph));
    EXPECT_OK(cuGraphInstantiate(&replay, graph, 0));
    EXPECT_OK(cuGraphDestroy(graph));
    return replay;
  };
  CUdeviceptr number = 0;
  CUgraphExec making = capture([&] {
    EXPECT_OK(cuMemAllocAsync(&number, 4, stream));
    EXPECT_OK(cuMemsetD32Async(number, 4, 1, stream));
    EXPECT_OK(append(stream, number, 2));
  });
  EXPECT_OK(cuGraphLaunch(making, stream));
  CUgraphExec freeing = capture([&] { EXPECT_OK(cuMemFreeAsync(number, stream)); });
  const std::function<CUresult()> frees[] = {[&] { return cuGraphLaunch(freeing, stream); },
                                             [&] { return cuMemFreeAsync(number, stream); },
                                             [&] { return cuMemFree(number); },
                                             [&] { return cuGraphLaunch(freeing, stream); }};
  for (const auto& release : frees) {
    EXPECT_EQ(download(number)[0], 42);
    EXPECT_OK(release());
    EXPECT_EQ(cuMemGetAddressRange(nullptr, nullptr, number), CUDA_ERROR_NOT_FOUND);
    EXPECT_OK(cuGraphLaunch(making, stream));
  }
  EXPECT_OK(cuMemFree(number));
}

TEST_F(Driver, AFailureStopsTheOtherStreamsOfItsContext) {
  if (on_check()) return;  // which finds the deadlock first
  constexpr const char* text = R"(.version 7.0
.target sm_80
.address_size 64
.entry spin(.param .u64 flag) {
  .reg .u64 %flag;
  .reg .u32 %value;
  .reg .pred %waits;
  ld.param.u64 %flag, [flag];
  st.volatile.global.u32 [%flag], 1;
again:
  ld.volatile.global.u32 %value, [%flag];
  setp.eq.u32 %waits, %value, 1;
  @%waits bra again;
}
.entry stop() { trap; })";
  EXPECT_OK(cuModuleLoadData(&module, text));
  CUstream spinning = make_stream(CU_STREAM_NON_BLOCKING);
  void* flag = nullptr;
  EXPECT_OK(cuMemAllocHost(&flag, 4));
  const std::atomic_ref has_begun(*static_cast<int*>(flag));
  has_begun = 0;
  ASSERT_EQ(launch(function("spin"), spinning, flag), CUDA_SUCCESS);
  const std::jthread waiter(
      [&] { EXPECT_EQ(cuStreamSynchronize(spinning), CUDA_ERROR_LAUNCH_FAILED); });
  while (has_begun == 0) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));  // for the wait to begin
  EXPECT_OK(launch(function("stop"), nullptr));
  EXPECT_EQ(cuStreamSynchronize(CU_STREAM_LEGACY), CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(Driver, WhatACaptureForbidsSpoilsIt) {
  const CUdeviceptr number = upload({0});
  CUstream stream = make_stream();
  CUevent event = make_event();
  CUdeviceptr address = 0;
  CUgraph graph = nullptr;
  EXPECT_OK(cuEventRecord(event, stream));
  const std::vector<std::pair<std::function<CUresult()>, CUresult>> mistakes = {
      {[&] { return cuStreamSynchronize(stream); }, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED},
      {[&] { return cuCtxSynchronize(); }, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED},
      {[&] { return cuMemAlloc(&address, 4); }, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED},
      {[&] { return append(nullptr, number, 1); }, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT},
      {[&] { return cuStreamWaitEvent(stream, event, 0); }, CUDA_ERROR_STREAM_CAPTURE_ISOLATION}};
  for (const auto& [mistake, result] : mistakes) {
    EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    EXPECT_EQ(mistake(), result);
    EXPECT_EQ(capture_status(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    EXPECT_EQ(append(stream, number, 1), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

  EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_OK(cuMemAlloc(&address, 4));
  CUstream branch = make_stream();
  EXPECT_OK(cuEventRecord(event, stream));
  EXPECT_OK(cuStreamWaitEvent(branch, event, 0));
  EXPECT_OK(append(branch, number, 1));
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  EXPECT_EQ(download(number)[0], 0);
}

TEST_F(Driver, AUserObjectLastsAsLongAsAReplayOfItsGraph) {
  CUstream stream = make_stream();
  CUgraph graph = nullptr;
  CUgraphExec replay = nullptr;
  CUuserObject object = nullptr;
  std::atomic<int> ends = 0;
  EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_OK(cuUserObjectCreate(&object, &ends, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  EXPECT_OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  EXPECT_OK(cuGraphInstantiate(&replay, graph, 0));
  Gate gate(stream);
  EXPECT_OK(cuGraphLaunch(replay, stream));
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_OK(cuGraphExecDestroy(replay));
  EXPECT_OK(cuUserObjectRetain(object, 1));  // so it is still there
  EXPECT_OK(cuUserObjectRelease(object, 1));
  gate.open();
  while (ends == 0) std::this_thread::yield();
  EXPECT_EQ(cuUserObjectRetain(object, 1), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace
}  // namespace heddle::test
