#include "backend/cpu/random_kernel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "backend/cpu/guarded_words.hpp"
#include "heddle/stream.hpp"
#include "support/scoped_variable.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using Words = std::vector<std::uint32_t>;

struct Answer {
  Words words;  ///< the marks, and then the output
  ExecutionPlan plan;
};

Answer run(const RandomKernel& random, std::uint32_t seed, const LoadOptions& options,
           bool borrows = false) {
  const Stream stream(Device::named("cpu"));
  std::vector<GuardedWords> memory;
  std::vector<View<std::uint32_t>> views;
  for (const Words& words : arrays_for(random, seed)) {
    if (borrows) {
      const std::span<std::uint32_t> own = memory.emplace_back(words).words();
      views.push_back(HostBuffer<std::uint32_t>::borrow(stream.device(), own));
    } else {
      views.push_back(stream.upload(words));
    }
  }
  const auto kernel =
      stream.device()
          .load(Program(random.ptx), options)
          .kernel<const std::uint32_t*, std::uint32_t*, std::uint32_t*, std::uint32_t>("random");
  stream.launch(kernel, {.grid = random.grid, .block = random.block}, views[0], views[1], views[2],
                seed * 37 % (RandomKernel::most_n + 1));
  Answer answer{stream.download(views[1])};
  const Words output = stream.download(views[2]);
  answer.words.insert(answer.words.end(), output.begin(), output.end());
  // The plan would be that of another compilation, for the device's memory.
  if (!borrows) answer.plan = kernel.prepare(random.block);
  return answer;
}

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : static_cast<std::uint32_t>(std::stoul(value));
}

struct Trials {
  std::uint32_t first_seed = 0;
  std::uint32_t quick_seeds = 0;
  std::uint32_t full_seeds = 0;
  int length = 1;
  bool borrows = false;
};

void compare_with_the_interpreter(const Trials& trials) {
  const std::uint32_t first = setting("HEDDLE_TEST_FIRST_SEED", trials.first_seed);
  const std::uint32_t count =
      setting("HEDDLE_TEST_SEEDS", is_full_suite() ? trials.full_seeds : trials.quick_seeds);
  std::uint32_t interpreted = 0;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    const RandomKernel kernel = make_random_kernel(seed, trials.length);
    const int width = std::array{0, 8, 16, 32, 0, 8, 16, 32, 1}[seed % 9];
    SCOPED_TRACE(testing::Message()
                 << "seed " << seed << ", block " << kernel.block.x << "x" << kernel.block.y << "x"
                 << kernel.block.z << ", gang " << width);
    if (const char* folder = std::getenv("HEDDLE_DUMP_DIR")) {
      std::ofstream(std::string(folder) + "/random.ptx") << kernel.ptx;
    }
    const Answer expected = run(kernel, seed, {.interpret = true});
    Answer actual;
    ASSERT_NO_THROW(actual = run(kernel, seed, {.gang_width = width}, trials.borrows));
    const auto [right, wrong] = std::ranges::mismatch(expected.words, actual.words);
    EXPECT_TRUE(right == expected.words.end())
        << "the word at byte " << 4 * (right - expected.words.begin() - RandomKernel::mark_words)
        << " of the output (the marks come before it) is " << *wrong << ", not " << *right;
    interpreted += actual.plan.path == ExecutionPlan::Path::interpreter ? 1 : 0;
  }
  EXPECT_LE(interpreted, trials.length == 1 ? count / 20 : count / 2);
}

TEST(RandomKernels, AgreeWithTheInterpreter) {
  compare_with_the_interpreter({.quick_seeds = 80, .full_seeds = 600});
}

TEST(RandomKernels, TouchNothingBesideTheUsersOwnMemory) {
  compare_with_the_interpreter(
      {.first_seed = 10000, .quick_seeds = 28, .full_seeds = 200, .borrows = true});
}

TEST(RandomKernels, AgreeWhenTheyAreCutIntoTinyChunks) {
  for (const std::uint32_t size : {1, 4, 16}) {
    SCOPED_TRACE(testing::Message() << "chunks of " << size);
    const ScopedVariable setting("HEDDLE_CHUNK_SIZE", std::to_string(size));
    compare_with_the_interpreter(
        {.first_seed = 30000 + 1000 * size, .quick_seeds = 6, .full_seeds = 80});
  }
}

TEST(RandomKernels, AgreeWhenTheyAreLong) {
  compare_with_the_interpreter(
      {.first_seed = 20000, .quick_seeds = 2, .full_seeds = 8, .length = is_full_suite() ? 10 : 3});
}

}  // namespace
}  // namespace heddle::test
