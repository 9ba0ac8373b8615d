// CUDA's matrix fragments, pipelines and barriers.

#include "conformance/cuda_fixture.hpp"

namespace heddle::test {
namespace {

class Fragments : public CudaKernels {
 protected:
  Fragments() : CudaKernels("matrices.cu") {}

  void SetUp() override {
    CudaKernels::SetUp();
    if (!IsSkipped() && !use({.architecture = "compute_80"}))
      GTEST_SKIP() << "No GPU: it is too old";
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Fragments);

TEST_P(Fragments, MultiplyInEveryShapeTypeAndLayout) {
  constexpr std::size_t side = 64;
  std::vector<int> all = random_numbers<int>(3 * side * side, 7);
  for (int& number : all) number -= 3;
  std::vector<int> expected(side * side);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] = 2 * all[2 * side * side + i];
    for (std::size_t k = 0; k < side; ++k)
      expected[i] += 2 * all[i / side * side + k] * all[side * side + k * side + i % side];
  }
  const Buffer inputs = stream().upload(all);
  const auto matrix = [&](std::size_t i) {
    return inputs.slice(i * side * side, (i + 1) * side * side);
  };
  for (const char* name : {"f16_square", "f16_wide", "f16_tall", "bf16_square", "bf16_wide",
                           "tf32_square", "f64_square", "s8_wide", "s8_tall"}) {
    const Buffer out = zeros<int>(side * side);
    run(name, {.block = {96}},
        {matrix(0), matrix(1), matrix(2), out, zeros<double>(2 * side * side)});
    EXPECT_EQ(stream().download(out), expected) << name;
  }
}

TEST_P(Fragments, PipelinesAndBarriersWaitForTheirCopies) {
  constexpr int runs = 7;
  const std::vector<int> x = random_numbers<int>(std::size_t{128} * runs, 1000);
  std::vector<int> expected(128);
  for (std::size_t i = 0; i < x.size(); ++i) expected[127 - i % 128] += x[i];
  // For sm_90 the same source makes bulk copies.
  with_builds({{.architecture = "compute_90"}}, [&] {
    for (const char* name : {"with_a_pipeline", "with_a_barrier"}) {
      const Buffer sums = zeros<int>(128);
      run(name, {.block = {128}}, {stream().upload(x), sums, runs});
      EXPECT_EQ(stream().download(sums), expected) << name;
    }
  });
}

}  // namespace
}  // namespace heddle::test
