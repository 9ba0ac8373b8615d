// Drivers that are missing, old or failing.

#include <cstring>

#include "backend/cuda/fake_gpu.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

TEST_F(FakeGpu, WithoutADriverAutoTakesTheCpuAndCudaIsRefused) {
  const ScopedVariable absent("HEDDLE_CUDA_DRIVER", program_folder() / "absent.so");
  EXPECT_EQ(Device::best().info().id, "cpu");
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), library_unavailable, "absent.so: cannot open");
  const MissingBackend missing = Device::missing().at(0);
  EXPECT_EQ(missing.name, "cuda");
  EXPECT_NE(missing.cause.find("absent.so"), std::string::npos);
  EXPECT_NE(missing.remedy.find("HEDDLE_CUDA_DRIVER"), std::string::npos);
  EXPECT_NE(missing.log.find("cannot open"), std::string::npos);
}

TEST_F(FakeGpu, NamesEachMissingSymbolAndTakesNoOlderForm) {
  const ScopedVariable old("HEDDLE_CUDA_DRIVER", program_folder() / "libfake_cuda_old.so");
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), library_unavailable,
                      "lacks cuDevicePrimaryCtxRelease_v2, cuMemAlloc_v2.", "CUDA 11.0");
  const ScopedVariable other("HEDDLE_CUDA_DRIVER", "libm.so.6");
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), library_unavailable, "not an NVIDIA driver");
}

TEST_F(FakeGpu, ExplainsWhyTheDriverDidNotStart) {
  gpu.results["cuInit"] = 34;
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), library_unavailable, "libfake_cuda.so", "stub",
                      "(CUDA_ERROR_STUB_LIBRARY, 34)");
  gpu.results["cuInit"] = 803;
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), library_unavailable, "kernel module", "Restart");
  gpu.results["cuInit"] = 1;
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), device_unavailable, "INVALID_VALUE", "nvidia-smi");
  gpu.results["cuInit"] = 12345;
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), device_unavailable, "(CUDA error 12345)");
  gpu.results.clear();
  answer("cuDeviceGetCount", 0);
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), device_unavailable, "CUDA_VISIBLE_DEVICES");
  EXPECT_EQ(Device::best().info().id, "cpu");
}

TEST_F(FakeGpu, NvidiasStubHasEverySymbolAndIsRecognised) {
  HEDDLE_SKIP_UNLESS(std::filesystem::exists(HEDDLE_CUDA_STUB), "No GPU: there is no driver stub");
  const ScopedVariable stub("HEDDLE_CUDA_DRIVER", HEDDLE_CUDA_STUB);
  HEDDLE_EXPECT_ERROR(Device::named("cuda"), library_unavailable, "CUDA_ERROR_STUB_LIBRARY");
}

TEST_F(FakeGpu, PtxThatIsTooNewNamesTheDriverThatItNeeds) {
  answer("cuDriverGetVersion", 12040);
  gpu.results["cuModuleLoadDataEx"] = 222;
  HEDDLE_EXPECT_ERROR(load_scale(Device::best()), library_unavailable,
                      "scale.ptx: ", "PTX 9.0 needs NVIDIA driver r580 (CUDA 13.0)",
                      "this one is for CUDA 12.4");
}

TEST_F(FakeGpu, InvalidPtxQuotesTheLinesThatTheLogNames) {
  const char* log =
      "ptxas application ptx input, line 6; error   : Not a name of any known instruction\n"
      "ptxas application ptx input, line 7; error   : Another\n"
      "ptxas application ptx input, line 99; fatal   : Past the end\n";
  gpu.replacements["cuModuleLoadDataEx"] = [&](fake::Arguments& arguments) {
    std::strcpy(at<char*>(arguments[4]), log);
    return 218;
  };
  HEDDLE_EXPECT_ERROR(load_scale(Device::best()), invalid_ptx,
                      "scale.ptx:6: ", "Not a name of any known instruction",
                      "Past the end\n    6 |   ret;   // as it was written\n    7 | }");
}

TEST_F(FakeGpu, PtxForAnotherGpuSaysSo) {
  answer("cuDeviceGetAttribute", {{75, 8}, {76, 6}});
  gpu.results["cuModuleLoadDataEx"] = 209;
  const Program program(".version 8.0\n.target sm_90a\n.address_size 64\n");
  HEDDLE_EXPECT_ERROR(Device::best().load(program), unsupported,
                      "The PTX is for sm_90a, and the GPU is sm_86");
}

TEST_F(FakeGpu, AStickyErrorComesFromEveryLaterCall) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  const Buffer<float> data(stream.device(), 1);
  stream.launch(scale, cover(1), true, data, 1);
  may_leak = true;
  gpu.every_result = 700;
  HEDDLE_EXPECT_ERROR(stream.download(data), illegal_address, "illegal address", "start a new one");
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1), true, data, 1), illegal_address, "unusable");
  HEDDLE_EXPECT_ERROR(Buffer<float>(stream.device(), 1), illegal_address, "unusable");
  EXPECT_THROW(stream.synchronize(), KernelError);
}

TEST_F(FakeGpu, ARefusedLaunchLeavesTheStreamUsable) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  gpu.results["cuLaunchKernel"] = 701;
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1), true, nullptr, 1), invalid_launch,
                      "kernel 'scale'", "smaller block");
  gpu.results.clear();
  stream.launch(scale, cover(1), true, nullptr, 1);
  stream.synchronize();
  EXPECT_EQ(gpu.successes["cuLaunchKernel"], 1);
}

TEST_F(FakeGpu, HandlesAreDestroyedQuietlyWhileTheDriverShutsDown) {
  const Stream stream(Device::best());
  const Buffer<float> data(stream.device(), 1);
  stream.launch(load_scale(stream.device()), cover(1), true, data, 1);
  const Event event = stream.record();
  may_leak = true;
  gpu.every_result = 4;
  HEDDLE_EXPECT_ERROR(event.synchronize(), device_unavailable, "shutting down");
}

}  // namespace
}  // namespace heddle::test
