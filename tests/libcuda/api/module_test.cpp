// Loading, and launching what was loaded.

#include <gmock/gmock.h>

#include <cstring>

#include "libcuda/api/fixture.hpp"
#include "support/files.hpp"

namespace heddle::test {
namespace {

using ::testing::HasSubstr;

/// The result and the error log.
std::pair<CUresult, std::string> try_load(const std::string& image, std::uintptr_t room = 400) {
  std::string log(room + 1, '?');
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER};
  void* values[] = {reinterpret_cast<void*>(room), log.data()};
  CUmodule module = nullptr;
  const CUresult result = cuModuleLoadDataEx(&module, image.c_str(), 2, options, values);
  EXPECT_EQ(log.back(), '?');
  EXPECT_EQ(std::strlen(log.c_str()), reinterpret_cast<std::uintptr_t>(values[0]));
  return {result, log.c_str()};
}

int attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = -5;
  EXPECT_OK(cuFuncGetAttribute(&value, attribute, function));
  return value;
}

TEST_F(Driver, AnImageThatCannotRunHasItsCodeAndALog) {
  using ::testing::Pair;
  const std::string header = ".version 8.8\n.target sm_80\n.address_size 64\n";
  const std::string broken = header + ".entry good() { ret; }\n.entry bad() { frobnicate; }";
  EXPECT_THAT(try_load(ptx()), Pair(CUDA_SUCCESS, ""));
  EXPECT_THAT(try_load(broken), Pair(CUDA_ERROR_INVALID_PTX, HasSubstr("<ptx>, line 5; error")));
  EXPECT_THAT(try_load(broken, 4), Pair(CUDA_ERROR_INVALID_PTX, "<pt"));
  EXPECT_THAT(try_load(".version 8.8\n.target sm_100\n.address_size 64\n"),
              Pair(CUDA_ERROR_INVALID_PTX, HasSubstr("--arch sm_100")));
  EXPECT_THAT(try_load(".version 99.0\n.target sm_80\n.address_size 64\n").first,
              CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  EXPECT_THAT(try_load("__global__ void k() {}"), Pair(CUDA_ERROR_INVALID_IMAGE, HasSubstr("PTX")));
  for (const char* binary : {"\177ELF\2\1", "\x50\xED\x55\xBA\1"})
    EXPECT_THAT(try_load(binary), Pair(CUDA_ERROR_NO_BINARY_FOR_GPU, HasSubstr("nvcc -ptx")));
}

TEST_F(Driver, AModuleComesFromAFileAndListsItsFunctions) {
  const TemporaryFolder folder;
  write_file(folder / "k.ptx", ptx() + '\0');
  EXPECT_EQ(cuModuleLoad(&module, (folder / "none.ptx").c_str()), CUDA_ERROR_FILE_NOT_FOUND);
  EXPECT_OK(cuModuleLoad(&module, (folder / "k.ptx").c_str()));
  unsigned count = 0;
  EXPECT_OK(cuModuleGetFunctionCount(&count, module));
  std::vector<CUfunction> all(count);
  EXPECT_OK(cuModuleEnumerateFunctions(all.data(), count, module));
  EXPECT_EQ(count, 8U);
  EXPECT_THAT(all, ::testing::Contains(function("follow")));
  EXPECT_EQ(cuModuleGetFunction(all.data(), module, "other"), CUDA_ERROR_NOT_FOUND);

  const char* name = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  EXPECT_OK(cuFuncGetName(&name, function("follow")));
  EXPECT_STREQ(name, "follow");
  EXPECT_OK(cuFuncGetParamInfo(function("follow"), 1, &offset, &bytes));
  EXPECT_EQ((std::pair{offset, bytes}), (std::pair<std::size_t, std::size_t>{8, 24}));
  EXPECT_EQ(cuFuncGetParamInfo(function("follow"), 2, &offset, &bytes), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Driver, ALibraryHasVariablesOfItsOwnInEachContext) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  EXPECT_OK(cuCtxPopCurrent(nullptr));
  EXPECT_OK(cuLibraryLoadData(&library, ptx().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_OK(cuLibraryGetKernel(&kernel, library, "count"));
  for (int i = 0; i < 2; ++i) {
    CUcontext own = nullptr;
    CUfunction in_context = nullptr;
    CUdeviceptr counter = 0;
    CUdeviceptr managed = 0;
    EXPECT_OK(cuCtxCreate(&own, nullptr, 0, 0));
    EXPECT_OK(cuKernelGetFunction(&in_context, kernel));
    EXPECT_OK(cuLibraryGetGlobal(&counter, nullptr, library, "counter"));
    EXPECT_OK(cuLibraryGetManaged(&managed, nullptr, library, "managed"));
    EXPECT_EQ(cuLibraryGetGlobal(&counter, nullptr, library, "other"), CUDA_ERROR_NOT_FOUND);
    *reinterpret_cast<int*>(managed) = 10;
    EXPECT_OK(launch(reinterpret_cast<CUfunction>(kernel), nullptr));
    EXPECT_OK(launch(in_context, nullptr));
    EXPECT_EQ(download(counter)[0], 27);
    EXPECT_OK(cuCtxDestroy(own));
  }
  EXPECT_OK(cuCtxPushCurrent(context));
  EXPECT_OK(cuLibraryUnload(library));
  EXPECT_EQ(launch(reinterpret_cast<CUfunction>(kernel), nullptr), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Driver, AVariableIsReachedByItsAddressUntilQueuedWorkIsDone) {
  constexpr const char* text = R"(.version 7.0
.target sm_80
.address_size 64
.extern .shared .b8 dynamic[];
.global .u32 number = 4;
.const .u64 pointer = generic(number);)";
  CUmodule other = nullptr;
  CUdeviceptr pointer = 0;
  CUdeviceptr number = 0;
  EXPECT_OK(cuModuleLoadData(&other, text));
  EXPECT_OK(cuModuleGetGlobal(&pointer, nullptr, other, "pointer"));
  EXPECT_OK(cuMemcpyDtoH(&number, pointer, sizeof number));
  EXPECT_EQ(download(number)[0], 4);

  Gate gate(nullptr);
  EXPECT_OK(append(nullptr, number, 2));
  EXPECT_OK(cuModuleUnload(other));
  EXPECT_EQ(cuMemGetAddressRange(nullptr, nullptr, number), CUDA_ERROR_NOT_FOUND);
  gate.open();
  EXPECT_OK(cuCtxSynchronize());
}

TEST_F(Driver, ArgumentsAlsoComeAsOneBlock) {
  struct {
    CUdeviceptr number;
    int digit;
  } block = {upload({4}), 5};
  std::size_t bytes = 0;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_BUFFER_POINTER, &block,
                   CU_LAUNCH_PARAM_END};
  const auto start = [&](std::size_t size, void** arguments) {
    bytes = size;
    return cuLaunchKernel(function("append"), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, extra);
  };
  EXPECT_OK(start(12, nullptr));
  EXPECT_OK(start(sizeof block, nullptr));
  EXPECT_EQ(start(11, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(start(12, extra), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(download(block.number)[0], 455);
}

TEST_F(Driver, EachLaunchCallGivesItsShape) {
  CUdeviceptr out = upload(std::vector(8, 0));
  void* arguments[] = {&out};
  CUfunction shape = function("shape");
  EXPECT_OK(cuLaunchKernel(shape, 2, 3, 4, 5, 6, 7, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(download(out, 8), (std::vector{2, 3, 4, 5, 6, 7, 1, 0}));
  EXPECT_OK(cuLaunchCooperativeKernel(shape, 4, 3, 2, 3, 2, 1, 0, nullptr, arguments));
  EXPECT_EQ(download(out, 7), (std::vector{4, 3, 2, 3, 2, 1, 1}));

  CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  attribute.value.clusterDim = {2, 3, 1};
  CUlaunchConfig config = {4, 3, 1, 8, 1, 1, 0, nullptr, &attribute, 1};
  EXPECT_OK(cuLaunchKernelEx(&config, shape, arguments, nullptr));
  EXPECT_EQ(download(out, 7), (std::vector{4, 3, 1, 8, 1, 1, 6}));
  config.gridDimX = 3;
  EXPECT_EQ(cuLaunchKernelEx(&config, shape, arguments, nullptr), CUDA_ERROR_INVALID_CLUSTER_SIZE);
  EXPECT_EQ(cuLaunchKernel(shape, 0, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuLaunchKernel(shape, 1, 1, 1, 1025, 1, 1, 0, nullptr, arguments, nullptr),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuLaunchKernel(shape, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
            CUDA_ERROR_INVALID_VALUE);

  int blocks = 0;
  int threads = 0;
  EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, shape, nullptr, 0, 0));
  EXPECT_EQ((std::pair{blocks, threads}), (std::pair{64, 1024}));
  EXPECT_EQ(cuLaunchCooperativeKernel(shape, 65, 1, 1, 1024, 1, 1, 0, nullptr, arguments),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  EXPECT_OK(cuCtxSynchronize());
}

TEST_F(Driver, LargeSharedMemoryNeedsItsAttribute) {
  CUfunction kernel = function("last_shared");
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  EXPECT_EQ(attribute_of(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 16);
  EXPECT_EQ(attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 64);
  EXPECT_EQ(attribute_of(kernel, limit), 48 * 1024 - 16);
  CUdeviceptr out = upload({0});
  int words = (227 * 1024 - 16) / 4;
  void* arguments[] = {&out, &words};
  const auto start = [&] {
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 4 * words, nullptr, arguments, nullptr);
  };
  const auto occupancy = [&](std::size_t bytes) {
    int blocks = -1;
    EXPECT_OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 32, bytes));
    return blocks;
  };
  EXPECT_EQ(start(), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(occupancy(100'000), 0);
  EXPECT_EQ(cuFuncSetAttribute(kernel, limit, 4 * words + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuFuncSetAttribute(kernel, limit, 4 * words));
  EXPECT_OK(start());
  EXPECT_EQ(download(out)[0], words);
  std::size_t spare = 0;
  EXPECT_OK(cuOccupancyAvailableDynamicSMemPerBlock(&spare, kernel, 3, 32));
  EXPECT_EQ((std::pair{occupancy(spare), occupancy(spare + 1)}), (std::pair{3, 2}));
}

}  // namespace
}  // namespace heddle::test
