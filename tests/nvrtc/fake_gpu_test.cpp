#include "backend/cuda/fake_gpu.hpp"

#include "heddle/cuda_program.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

TEST_F(FakeGpu, GetsACubinOrPtxByItsDriversVersion) {
  HEDDLE_NEEDS_NVRTC();
  const ScopedVariable no_cache("HEDDLE_CACHE_MIB", "0");
  const CudaProgram program = compile_cuda("__global__ void k() {}");

  gpu.version = 13000;
  (void)Device::named("cuda").load(program);
  ASSERT_EQ(gpu.loaded_texts.size(), 1U);
  EXPECT_TRUE(gpu.loaded_texts.back().starts_with("\177ELF"));

  gpu.version = 11080;
  (void)Device::named("cuda").load(program);
  ASSERT_EQ(gpu.loaded_texts.size(), 2U);
  EXPECT_NE(gpu.loaded_texts.back().find("\n.version 7.8\n"), std::string::npos);
}

}  // namespace
}  // namespace heddle::test
