// Devices, contexts, handles and errors.

#include <sys/wait.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include <thread>

#include "libcuda/api/fixture.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using ::testing::HasSubstr;
using ::testing::internal::CaptureStderr;
using ::testing::internal::GetCapturedStderr;

CUcontext current() {
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxGetCurrent(&context));
  return context;
}

/// Its findings are made on purpose, and must not fail `heddle exec`.
class FailingDriver : public Driver {
  ScopedVariable no_list_{"HEDDLE_DRIVER_FINDINGS", ""};
};

TEST_F(Driver, HasOneDeviceThatSaysItIsNoGpu) {
  int value = 0;
  EXPECT_OK(cuDeviceGetCount(&value));
  EXPECT_EQ(value, 1);
  EXPECT_EQ(cuDeviceGet(&value, 1), CUDA_ERROR_INVALID_DEVICE);
  char name[64];
  EXPECT_OK(cuDeviceGetName(name, sizeof name, 0));
  EXPECT_STREQ(name, on_check() ? "Heddle check (no GPU)" : "Heddle cpu (no GPU)");
  EXPECT_OK(cuDeviceGetName(name, 4, 0));
  EXPECT_STREQ(name, "Hed");
  for (int i = 1; i < CU_DEVICE_ATTRIBUTE_MAX; ++i)
    EXPECT_OK(cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(i), 0));
  EXPECT_EQ(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
  EXPECT_EQ(value, 227 * 1024);
  EXPECT_OK(cuDeviceGetPCIBusId(name, sizeof name, 0));
  EXPECT_OK(cuDeviceGetByPCIBusId(&value, name));
}

TEST_F(Driver, EachThreadHasItsOwnStackOfContexts) {
  CUcontext second = nullptr;
  CUcontext popped = nullptr;
  EXPECT_OK(cuCtxCreate(&second, nullptr, CU_CTX_SCHED_YIELD, 0));
  EXPECT_EQ(current(), second);
  std::thread([&] {
    CUdeviceptr address = 0;
    EXPECT_EQ(current(), nullptr);
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_OK(cuCtxSetCurrent(context));
    EXPECT_OK(cuMemAlloc(&address, 4));
  }).join();
  EXPECT_OK(cuCtxPushCurrent(context));
  EXPECT_OK(cuCtxSetCurrent(second));  // in place of the top one
  EXPECT_OK(cuCtxPopCurrent(&popped));
  EXPECT_EQ(popped, second);
  unsigned flags = 0;
  EXPECT_OK(cuCtxGetFlags(&flags));
  EXPECT_EQ(flags, CU_CTX_SCHED_YIELD);

  std::thread([&] { EXPECT_OK(cuCtxDestroy(second)); }).join();
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_OK(cuCtxPopCurrent(nullptr));
  EXPECT_EQ(current(), context);
  EXPECT_EQ(cuCtxPushCurrent(second), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(Driver, ThePrimaryContextEndsWithItsLastRelease) {
  CUcontext primary = nullptr;
  CUcontext again = nullptr;
  EXPECT_OK(cuDevicePrimaryCtxRetain(&primary, 0));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT_EQ(primary, again);
  EXPECT_EQ(current(), context);
  EXPECT_EQ(cuCtxDestroy(primary), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(cuCtxPushCurrent(primary));
  const CUdeviceptr number = upload({4});
  CUstream stream = make_stream();
  EXPECT_EQ(append(stream, number, 1), CUDA_ERROR_INVALID_HANDLE);  // another context's function
  EXPECT_OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_EQ(download(number)[0], 4);
  EXPECT_OK(cuDevicePrimaryCtxRelease(0));

  unsigned flags = 0;
  int is_active = 1;
  EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
  EXPECT_EQ(is_active, 0);
  EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuMemFree(number), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_OK(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT_EQ(cuMemFree(number), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_OK(cuCtxPopCurrent(nullptr));
}

TEST_F(Driver, ALimitIsNeverSetAboveWhatTheDeviceHas) {
  std::size_t bytes = 0;
  EXPECT_OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 1 << 20));
  EXPECT_OK(cuCtxGetLimit(&bytes, CU_LIMIT_MALLOC_HEAP_SIZE));
  EXPECT_EQ(bytes, 1U << 20);
  EXPECT_EQ(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 1 << 30), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuCtxGetLimit(&bytes, CU_LIMIT_SHMEM_SIZE), CUDA_ERROR_UNSUPPORTED_LIMIT);
}

TEST_F(Driver, AStaleOrWrongHandleIsAnError) {
  CUstream stream = make_stream();
  CUevent event = make_event();
  CUfunction kernel = function("count");
  EXPECT_EQ(cuStreamQuery(reinterpret_cast<CUstream>(event)), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuStreamDestroy(stream));
  EXPECT_OK(cuEventDestroy(event));
  EXPECT_OK(cuModuleUnload(module));
  static_cast<void>(make_stream());
  EXPECT_EQ(cuStreamDestroy(stream), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamDestroy(CU_STREAM_LEGACY), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventRecord(event, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(launch(kernel, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuModuleGetFunction(&kernel, module, "count"), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuCtxSynchronize());
}

TEST_F(FailingDriver, AKernelsFailureHasItsCodeAndSticksToItsContext) {
  const struct {
    const char* kernel;
    std::uint64_t argument;
    CUresult result;
    const char* words;
  } cases[] = {{"append", 16, CUDA_ERROR_ILLEGAL_ADDRESS, "'append'"},
               {"fail", 0, CUDA_ERROR_ASSERT, "how != 0"},
               {"fail", 1, CUDA_ERROR_LAUNCH_FAILED, "trap"}};
  for (const auto& [name, argument, result, words] : cases) {
    CUcontext own = nullptr;
    EXPECT_OK(cuCtxCreate(&own, nullptr, 0, 0));
    EXPECT_OK(cuModuleLoadData(&module, ptx().c_str()));
    CUstream stream = make_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = make_event();
    std::vector<CUresult> statuses;
    const auto note = [](CUstream, CUresult status, void* all) {
      static_cast<std::vector<CUresult>*>(all)->push_back(status);
    };
    CaptureStderr();
    Gate gate(stream);
    EXPECT_OK(cuStreamAddCallback(stream, note, &statuses, 0));
    EXPECT_OK(launch(function(name), stream, argument, 1));
    EXPECT_OK(cuLaunchHostFunc(stream, [](void*) { ADD_FAILURE(); }, nullptr));
    EXPECT_OK(cuStreamAddCallback(stream, note, &statuses, 0));
    EXPECT_OK(cuEventRecord(event, stream));
    std::thread other([&, expected = result] { EXPECT_EQ(cuEventSynchronize(event), expected); });
    gate.open();
    EXPECT_EQ(cuStreamSynchronize(stream), result);
    other.join();
    EXPECT_THAT(GetCapturedStderr(), HasSubstr(words));
    EXPECT_EQ(statuses, (std::vector{CUDA_SUCCESS, result}));

    CUdeviceptr address = 0;
    EXPECT_EQ(cuStreamQuery(nullptr), result);
    EXPECT_EQ(cuMemAlloc(&address, 4), result);
    EXPECT_EQ(cuCtxSynchronize(), result);
    EXPECT_OK(cuCtxDestroy(own));
    EXPECT_OK(cuCtxSynchronize());
  }
}

TEST_F(FailingDriver, ARaceIsReportedOnceAndTheProgramGoesOn) {
  CUdeviceptr number = upload({0});
  void* arguments[] = {&number};
  CaptureStderr();
  for (int i = 0; i < 2; ++i)
    EXPECT_OK(cuLaunchKernel(function("race"), 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_OK(cuCtxSynchronize());
  const std::string report = GetCapturedStderr();
  EXPECT_EQ(report.starts_with("kernels.cu:15: error: race:"), on_check()) << report;
  EXPECT_EQ(report.find("error:"), report.rfind("error:"));
}

TEST_F(FailingDriver, CheckSeesAStreamThatTheLegacyOneDoesNotOrder) {
  if (!on_check()) return;
  const CUdeviceptr number = upload({0});
  CaptureStderr();
  EXPECT_OK(append(nullptr, number, 1));
  EXPECT_OK(append(make_stream(CU_STREAM_NON_BLOCKING), number, 2));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_THAT(GetCapturedStderr(), HasSubstr("kernels.cu:8: error: race:"));
}

TEST_F(Driver, AForkedChildIsRefusedAndTheParentGoesOn) {
  const CUdeviceptr number = upload({1});
  Gate gate(nullptr);
  EXPECT_OK(append(nullptr, number, 2));
  CaptureStderr();
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused =
        cuInit(0) == CUDA_ERROR_NOT_INITIALIZED && cuCtxSynchronize() == CUDA_ERROR_NOT_INITIALIZED;
    std::exit(is_refused ? 0 : 1);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(GetCapturedStderr(), ::testing::MatchesRegex("[^\n]*forked after cuInit[^\n]*\n"));
  gate.open();
  EXPECT_EQ(download(number)[0], 12);
}

}  // namespace
}  // namespace heddle::test
