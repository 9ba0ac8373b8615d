// A plan depends on the GPU's shared memory, and the host devices always report that of sm_80. So
// the pipelines of other GPUs are run from their emitted text, launched as its comment says.

#include <sstream>

#include "ops/fixture.hpp"

namespace heddle::test {
namespace {

TEST(EmittedGemm, IsRightAndCleanWithTheStagesOfEachArchitecture) {
  constexpr std::size_t m = 70;
  constexpr std::size_t n = 136;
  constexpr std::size_t k = 328;
  const Numbers a = random_numbers(ElementType::i32, m * k, -3, 3);
  const Numbers b = random_numbers(ElementType::i32, k * n, -3, 3, 2);
  Numbers expected(m * n);
  for (std::size_t i = 0; i < m * n * k; ++i)
    expected[i / k] += a[i / k / n * k + i % k] * b[i % k * n + i / k % n];

  const Device device = Device::named("check");
  const Stream stream(device);
  const auto upload = [&](const Numbers& numbers) {
    return stream.upload(std::vector<Half>(numbers.begin(), numbers.end()));
  };
  const ops::Operation gemm = ops::find("gemm").specialize({{"variant", "mma_128x256"},
                                                            {"dtype", "f16"},
                                                            {"m", m},
                                                            {"n", n},
                                                            {"k", k},
                                                            {"alpha", 1},
                                                            {"beta", 0}});
  for (const int architecture : {86, 90}) {
    const std::string ptx = gemm.ptx({architecture});
    const auto number_after = [&](const std::string& word) {
      std::uint32_t number = 0;
      std::istringstream(ptx.substr(ptx.find(word) + word.size(), 12)) >> number;
      return number;
    };
    const Buffer<Half> c(device, m * n);
    stream.launch(device.load(Program(ptx)).kernel("gemm_mma"),
                  {.grid = {number_after("grid ")},
                   .block = {number_after("block ")},
                   .shared_bytes = number_after("shared ")},
                  {{"a", upload(a)}, {"b", upload(b)}, {"c", c}});
    Numbers found(m * n);
    std::ranges::transform(stream.download(c), found.begin(),
                           [](Half x) { return static_cast<double>(x); });
    EXPECT_TRUE(are_same(found, expected)) << architecture;
  }
}

}  // namespace
}  // namespace heddle::test
