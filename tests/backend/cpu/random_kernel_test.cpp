#include "backend/cpu/random_kernel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "heddle/stream.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

struct Answer {
  std::vector<std::uint32_t> output;
  ExecutionPlan plan;
};

Answer run(const RandomKernel& random, std::uint32_t seed, const LoadOptions& options) {
  std::mt19937 numbers(seed);
  std::vector<std::uint32_t> input(RandomKernel::input_words);
  std::ranges::generate(
      input, [&] { return static_cast<std::uint32_t>(numbers() >> (numbers() % 2 * 24)); });
  std::fill(input.end() - 32, input.end(), seed);

  const Device device = Device::named("cpu");
  const Stream stream(device);
  const auto kernel = device.load(Program(random.ptx), options)
                          .kernel<const std::uint32_t*, std::uint32_t*, std::uint32_t>("random");
  const Buffer output = stream.upload(std::vector<std::uint32_t>(random.output_words));
  stream.launch(kernel, {.grid = {RandomKernel::blocks}, .block = random.block},
                stream.upload(input), output, seed % 131);
  return {stream.download(output), kernel.prepare(random.block)};
}

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : static_cast<std::uint32_t>(std::stoul(value));
}

TEST(RandomKernels, CompiledCodeAgreesWithTheInterpreter) {
  const std::uint32_t first = setting("HEDDLE_TEST_FIRST_SEED", 0);
  const std::uint32_t count = setting("HEDDLE_TEST_SEEDS", is_full_suite() ? 600 : 120);
  std::uint32_t compiled = 0;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(seed);
    const RandomKernel kernel = make_random_kernel(seed);
    const Answer expected = run(kernel, seed, {.interpret = true});
    const Answer actual = run(kernel, seed, {.gang_width = std::array{0, 8, 16, 32}[seed % 4]});
    const auto difference = std::ranges::mismatch(expected.output, actual.output);
    ASSERT_TRUE(difference.in1 == expected.output.end())
        << "word " << difference.in1 - expected.output.begin() << " is " << *difference.in2
        << ", not " << *difference.in1 << "\n"
        << kernel.ptx;
    compiled += actual.plan.path == ExecutionPlan::Path::vector ? 1 : 0;
  }
  EXPECT_GE(compiled, count - count / 20);
}

}  // namespace
}  // namespace heddle::test
