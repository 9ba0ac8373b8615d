// What is loaded and how it is launched, and the back end's own kernel.

#include <algorithm>

#include "backend/cuda/fake_gpu.hpp"
#include "backend/cuda/strided_copy.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

TEST_F(FakeGpu, TakesACubinAndElseThePtx) {
  for (const char* cubin : {"a cubin", "a cubin for another GPU"}) {
    static_cast<void>(Device::best().load(Program(ptx, "scale.ptx", {.cubin = cubin})));
  }
  EXPECT_EQ(gpu.loaded_texts,
            (std::vector<std::string>{"a cubin", "a cubin for another GPU", ptx}));
}

TEST_F(FakeGpu, LeavesTheAddressSizeToTheDriver) {
  const Program program(".version 7.0\n.target sm_75\n.entry k() { ret; }");
  EXPECT_EQ(Device::best().load(program).kernel("k").name(), "k");
  HEDDLE_EXPECT_ERROR(Device::named("cpu").load(program), unsupported, ".address_size 64");
}

TEST_F(FakeGpu, OptsInToLargeSharedMemoryOnlyWhereItIsNeeded) {
  gpu.kernel_shared_bytes = 1000;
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
  EXPECT_EQ(load_scale(stream.device()).occupancy({32}, 60'000).blocks_per_processor, 1U);
}

TEST_F(FakeGpu, ACooperativeGridIsBoundedByTheOccupancy) {
  const Stream stream(Device::best());
  const Scale scale = load_scale(stream.device());
  EXPECT_EQ(scale.occupancy({16, 32}).resident_blocks, 3U * 108);
  stream.launch(scale, {.grid = {324}, .block = {512}, .cooperative = true}, true, nullptr, 1);
  HEDDLE_EXPECT_ERROR(
      stream.launch(scale, {.grid = {325}, .block = {512}, .cooperative = true}, true, nullptr, 1),
      invalid_launch, "at most 324");
  ASSERT_EQ(gpu.launches.size(), 1U);
  EXPECT_TRUE(gpu.launches[0].cooperative);
}

TEST_F(FakeGpu, AVariableKeepsItsModule) {
  gpu.variables = {{"table", 12}};
  const Stream stream(Device::best());
  stream.fill(stream.device().load(Program(ptx)).global<int>("table"), 1);
  EXPECT_EQ(gpu.count(fake::Kind::module), 1U);
  stream.synchronize();
  EXPECT_EQ(gpu.count(fake::Kind::module), 0U);
  const Module module = stream.device().load(Program(ptx));
  EXPECT_EQ(module.global<int>("table").size(), 3U);
  HEDDLE_EXPECT_ERROR(module.global<int>("chair"), not_found,
                      "no global or constant variable 'chair'");
}

TEST_F(FakeGpu, AFailedAssertionHasItsOwnCode) {
  const Stream stream(Device::best());
  gpu.kernel_fault = 710;
  stream.launch(load_scale(stream.device()), cover(1), true, nullptr, 1);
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
