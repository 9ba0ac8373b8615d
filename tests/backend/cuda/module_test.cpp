// What is loaded and how it is launched, and the back end's own kernel.

#include <algorithm>

#include "backend/cuda/fake_gpu.hpp"
#include "backend/cuda/strided_copy.hpp"
#include "heddle/cuda_program.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

TEST_F(FakeGpu, TakesACubinAndElseThePtx) {
  // An instruction that Heddle does not know reaches the driver too.
  const std::string text = std::string(ptx) + ".entry other() { frobnicate.sync.b32 %r1; }";
  std::vector<std::string> images;
  gpu.replacements["cuModuleLoadDataEx"] = [&](fake::Arguments& arguments) {
    if (images.emplace_back(&at<char>(arguments[1])) == "a cubin for another GPU") return 209;
    return call_driver("cuModuleLoadData", arguments[0], ptx);
  };
  for (const char* cubin : {"a cubin", "a cubin for another GPU"})
    static_cast<void>(Device::best().load(Program(text, "scale.ptx", {.cubin = cubin})));
  EXPECT_EQ(images, (std::vector<std::string>{"a cubin", "a cubin for another GPU", text}));
}

TEST_F(FakeGpu, GetsACubinOrPtxByItsDriversVersion) {
  HEDDLE_NEEDS_NVRTC();
  const ScopedVariable no_cache("HEDDLE_CACHE_MIB", "0");
  const CudaProgram program = compile_cuda("__global__ void k() {}");
  std::vector<std::string> images;
  watch("cuModuleLoadDataEx",
        [&](auto& arguments) { images.emplace_back(&at<char>(arguments[1])); });

  (void)Device::named("cuda").load(program);
  ASSERT_EQ(images.size(), 2U);
  EXPECT_TRUE(images.front().starts_with("\177ELF"));
  expected_refusals = {"cuModuleLoadDataEx 209"};

  answer("cuDriverGetVersion", 11080);
  (void)Device::named("cuda").load(program);
  ASSERT_EQ(images.size(), 3U);
  EXPECT_NE(images.back().find("\n.version 7.8\n"), std::string::npos);
}

TEST_F(FakeGpu, LeavesTheAddressSizeToTheDriver) {
  const Program program(".version 7.0\n.target sm_75\n.entry k() { ret; }");
  gpu.results["cuModuleLoadDataEx"] = 218;
  HEDDLE_EXPECT_ERROR(Device::best().load(program), invalid_ptx, "the driver refused the PTX");
  HEDDLE_EXPECT_ERROR(Device::named("cpu").load(program), unsupported, ".address_size 64");
}

TEST_F(FakeGpu, OptsInToLargeSharedMemoryOnlyWhereItIsNeeded) {
  answer("cuFuncGetAttribute", {{1, 1000}, {2, 200}, {3, 300}, {4, 40}});
  answer("cuDeviceGetAttribute", {{97, 101'376}});
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  const KernelAttributes attributes = scale.attributes();
  EXPECT_EQ(attributes.max_dynamic_shared_bytes, 100'376U);
  EXPECT_EQ(attributes.constant_bytes, 200U);
  EXPECT_EQ(attributes.local_bytes, 300U);
  EXPECT_EQ(attributes.registers, 40U);
  stream.launch(scale, cover(1).with_shared_bytes(48'152), true, nullptr, 1);
  EXPECT_EQ(gpu.calls["cuFuncSetAttribute"], 0);
  for (const std::size_t bytes : {48'153, 100'376})
    stream.launch(scale, cover(1).with_shared_bytes(bytes), true, nullptr, 1);
  EXPECT_EQ(gpu.calls["cuFuncSetAttribute"], 1);
  EXPECT_EQ(load_scale(stream.device()).occupancy({32}, 60'000).blocks_per_processor, 3U);
}

TEST_F(FakeGpu, ACooperativeGridIsBoundedByTheOccupancy) {
  answer("cuOccupancyMaxActiveBlocksPerMultiprocessor", 3);
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  EXPECT_EQ(scale.occupancy({16, 32}).resident_blocks, 3U * 32);
  stream.launch(scale, {.grid = {96}, .block = {512}, .cooperative = true}, true, nullptr, 1);
  HEDDLE_EXPECT_ERROR(
      stream.launch(scale, {.grid = {97}, .block = {512}, .cooperative = true}, true, nullptr, 1),
      invalid_launch, "at most 96");
  EXPECT_EQ(gpu.calls["cuLaunchCooperativeKernel"], 1);
}

TEST_F(FakeGpu, AVariableKeepsItsModule) {
  const Stream stream(Device::best());
  stream.fill(stream.device().load(Program(ptx)).global<int>("table"), 1);
  EXPECT_EQ(modules(), 1);
  stream.synchronize();
  EXPECT_EQ(modules(), 0);
  const Module module = stream.device().load(Program(ptx));
  EXPECT_EQ(module.global<int>("table").size(), 3U);
  HEDDLE_EXPECT_ERROR(module.global<int>("chair"), not_found,
                      "no global or constant variable 'chair'");
}

TEST_F(FakeGpu, AFailedAssertionHasItsOwnCode) {
  const Stream stream(Device::best());
  gpu.results["cuStreamSynchronize"] = 710;
  HEDDLE_EXPECT_ERROR(stream.synchronize(), assertion, "assertion failed");
}

TEST(StridedCopyKernel, Assembles) {
  HEDDLE_NEEDS_PTXAS();
  for (const char* arch : {"sm_75", "sm_120"}) {
    const Assembly assembly = assemble_with_ptxas(cuda::strided_copy_program().ptx(), arch);
    EXPECT_TRUE(assembly.ok) << assembly.log;
    EXPECT_NE(assembly.log.find(" 0 bytes stack frame"), std::string::npos) << assembly.log;
  }
}

TEST(StridedCopyKernel, CopiesWordsOfEachSizeOnTheCpu) {
  const Stream stream(Device::named("cpu"));
  const AnyKernel kernel =
      stream.device().load(cuda::strided_copy_program()).kernel("heddle_strided_copy");
  const auto place_of = [](const auto& buffer) {
    return backend::Place{std::make_shared<backend::BorrowedMemory>(buffer.address(), nullptr)};
  };
  for (const std::size_t run : {1, 2, 3, 4, 8, 16, 48}) {
    // Transposes 30 by 20 runs into rows that have a gap of one run.
    std::vector<std::uint8_t> source(600 * run);
    for (std::size_t i = 0; i < source.size(); ++i)
      source[i] = static_cast<std::uint8_t>(i % 251 + 1);
    std::vector<std::uint8_t> expected(620 * run);
    const Buffer from = stream.upload(source);
    const Buffer to = stream.upload(expected);
    for (std::size_t i = 0; i < 600; ++i)
      std::copy_n(&source[i * run], run, &expected[(i % 20 * 31 + i / 20) * run]);

    const backend::Launch launch = cuda::strided_copy_launch(
        {place_of(from), place_of(to), run, {{30, 20 * run, run}, {20, run, 31 * run}}});
    // The smaller grid makes each thread copy several words.
    const Dim3 grid = run % 3 == 0 ? Dim3{2} : launch.grid;
    stream.launch(kernel, {.grid = grid, .block = launch.block},
                  {Argument::structure(launch.arguments)});
    EXPECT_TRUE(stream.download(to) == expected) << run;
  }
}

}  // namespace
}  // namespace heddle::test
