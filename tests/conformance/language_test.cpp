// The C++ of CUDA C++: parameters, variables, calls, the heap, printing and failing.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "conformance/case_value.hpp"
#include "conformance/cuda_fixture.hpp"
#include "conformance/own_process.hpp"
#include "heddle/error.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

class Language : public CudaKernels {
 protected:
  Language() : CudaKernels("language.cu") {}

  void with_every_build(const std::function<void()>& check) {
    with_builds({debug_build, newer_build}, check);
  }

  std::string printed_by(const std::string& name, const LaunchShape& shape,
                         const std::vector<Argument>& arguments) {
    const AnyKernel kernel = module().kernel(name);
    ::testing::internal::CaptureStdout();
    EXPECT_NO_THROW(stream().launch(kernel, shape, arguments); stream().synchronize());
    return ::testing::internal::GetCapturedStdout();
  }

  /// The kernel passes positive numbers, and fails at a zero.
  void expect_failure(const std::string& name, ErrorCode code, const char* pattern) {
    std::vector<int> x(128, 1);
    run(name, {.grid = {2}, .block = {64}}, {stream().upload(x)});
    x[64 + 37] = 0;
    expect_in_own_process(
        [&] {
          try {
            run(name, {.grid = {2}, .block = {64}}, {stream().upload(x)});
          } catch (const KernelError& error) {
            // A GPU does not tell a trap from other failures.
            return ::testing::AssertionResult(on_gpu() || error.code() == code) << error.what();
          }
          return ::testing::AssertionFailure() << "the kernel did not fail";
        },
        pattern);
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Language);

TEST_P(Language, IndicesHaveThreeDimensionsAndWarpsFollowThem) {
  std::vector<std::uint32_t> expected;
  for (std::uint32_t b = 0; b < 2 * 3 * 4; ++b) {
    for (std::uint32_t t = 0; t < 5 * 3 * 7; ++t) {
      const std::uint32_t thread = t % 5 | t / 5 % 3 << 4 | t / 15 << 8;
      const std::uint32_t block = b % 2 | b / 2 % 3 << 4 | b / 6 << 8;
      expected.insert(expected.end(), {thread | block << 12 | 4 << 24, t % 32, 256});
    }
  }
  const Buffer out = zeros(expected.size());
  run("indices", {.grid = {2, 3, 4}, .block = {5, 3, 7}, .shared_bytes = 256}, {out});
  EXPECT_EQ(stream().download(out), expected);
}

TEST_P(Language, StructsArePassedAndReturnedByValue) {
  struct Mixed {
    std::int8_t small;
    double real;
    std::array<std::int16_t, 5> table;
    bool flag;
  };
  const Mixed copied = {-3, 0.25, {1, -2, 3, 4, 500}, true};
  const Mixed fixed = {0, 9, {6, 7, 8, -9, 10}, false};
  std::vector<double> expected(40);
  for (int t = 0; t < 40; ++t) {
    std::array table = copied.table;
    table[t % 3] = static_cast<std::int16_t>(t);
    table[t % 5] = static_cast<std::int16_t>(-3 * table[t % 5]);
    expected[t] =
        -100 + std::accumulate(table.begin(), table.end(), 1.25) + 22000 + fixed.table[t % 5];
  }
  with_every_build([&] {
    const Buffer out = zeros<double>(40);
    run("structs", {.grid = {1}, .block = {40}},
        {std::int8_t{-100}, Argument::structure(copied), Argument::structure(fixed), out});
    EXPECT_EQ(stream().download(out), expected);
  });
}

TEST_P(Language, VariablesKeepTheirValuesBetweenLaunches) {
  const std::vector x = random_numbers<float>(34, 100);
  with_every_build([&] {
    stream().upload<float>(std::vector{2.0F, -0.5F, 100.0F}, module().global<float>("filter"));
    for (const int launch : {0, 1}) {
      std::vector<float> expected(33);
      for (int t = 0; t < 33; ++t) {
        const int named = t % 2 == 0 ? "count"[t % 5] + 40 + launch : "square"[t % 5] + 9;
        expected[t] = 2 * x[t] - x[t + 1] / 2 +
                      static_cast<float>(100 * (t % 4) * (t % 4) + named + (5 << launch));
      }
      const Buffer y = zeros<float>(33);
      run("use_variables", {.grid = {1}, .block = {33}}, {stream().upload(x), y});
      EXPECT_EQ(stream().download(y), expected);
    }
    EXPECT_EQ(stream().download(module().global<int>("launches")), std::vector{42});
  });
}

TEST_P(Language, OneFunctionWorksOnLocalSharedAndGlobalMemory) {
  const std::vector x = random_numbers<int>(std::size_t{9} * 64);
  std::vector expected = x;
  for (auto part = expected.begin(); part != expected.end(); part += 9) std::sort(part, part + 9);
  with_every_build([&] {
    const Buffer values = stream().upload(x);
    run("sort_anywhere", {.grid = {1}, .block = {64}}, {values});
    EXPECT_EQ(stream().download(values), expected);
  });
}

std::uint32_t interpreted(std::uint64_t program, std::uint32_t a) {
  std::uint32_t b = 1;
  for (std::uint32_t step = 0; step < 16; ++step) {
    const std::uint64_t operation = program >> 3 * step & 7;
    if (operation == 0) a += b;
    if (operation == 1) b = a / (b | 1);
    if (operation == 2) {
      const std::uint32_t old = a;
      for (int i = 0; i < 32; ++i) a = a << 1 | (old >> i & 1);
    }
    if (operation == 2 || operation == 3) b ^= a;
    if (operation == 5) a = static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32) + 7;
    if (operation == 6 && a % 7 == 0) break;
    if (operation == 7) a = std::rotl(a, static_cast<int>(b % 32));
    operation == 4 ? step += a & 1 : ++b;
  }
  return a + b;
}

TEST_P(Language, EachLaneTakesItsOwnWayThroughASwitch) {
  const std::vector programs = random_numbers<std::uint64_t>(200);
  std::vector<std::uint32_t> expected(200);
  for (std::uint32_t t = 0; t < 200; ++t) expected[t] = interpreted(programs[t], t);
  with_every_build([&] {
    const Buffer out = zeros(200);
    run("interpret", {.grid = {1}, .block = {200}}, {stream().upload(programs), out});
    EXPECT_EQ(stream().download(out), expected);
  });
}

TEST_P(Language, ObjectsWithVirtualFunctionsOutliveTheirKernel) {
  std::vector<int> expected(40);
  for (int t = 0; t < 40; ++t) expected[t] = std::array{0, 1, 5, 14, 30}[t % 5];
  with_every_build([&] {
    const Buffer shapes = zeros<std::uint64_t>(40);
    const Buffer destroyed = zeros<int>(1);
    const Buffer areas = zeros<int>(40);
    run_generally("make_shapes", {.grid = {1}, .block = {40}}, {shapes, destroyed});
    run_generally("measure_shapes", {.grid = {1}, .block = {40}}, {shapes, areas});
    EXPECT_EQ(stream().download(areas), expected);
    EXPECT_EQ(stream().download(destroyed)[0], 8 * (1 + 2 + 3 + 4));
  });
}

TEST_P(Language, RecursionCountsTheWaysToPlaceQueens) {
  with_every_build([&] {
    const Buffer ways = zeros<int>(8);
    run_generally("count_queens", {.grid = {1}, .block = {8}}, {ways});
    EXPECT_EQ(stream().download(ways), (std::vector{92, 40, 4, 10, 2, 0, 0, 1}));
  });
}

TEST_P(Language, LanesCallThroughDifferentPointers) {
  with_every_build([&] {
    const Buffer x = stream().upload(std::vector<float>{3, 3, 9, -8, -8, 0.25F});
    run_generally("call_through_pointers", {.grid = {1}, .block = {6}}, {x});
    EXPECT_EQ(stream().download(x), (std::vector<float>{1.5F, -3, 3, -4, 8, 0.5F}));
  });
}

TEST_P(Language, TheHeapGivesSeparateAlignedBlocksAndTakesThemBack) {
  std::vector<int> expected(std::size_t{4} * 48);
  for (int i = 0; i < 4 * 48; ++i) expected[i] = 40 * (47 - i % 48) + 39 * 40 / 2;
  const Buffer sums = zeros<int>(expected.size());
  const Buffer refused = zeros<int>(1);
  run_generally("use_the_heap", {.grid = {4}, .block = {48}}, {sums, refused});
  EXPECT_EQ(stream().download(sums), expected);
  EXPECT_EQ(stream().download(refused)[0], 1);
}

TEST_P(Language, PrintfFormatsAsCDoesAndCountsItsArguments) {
  HEDDLE_SKIP_UNLESS(!on_opencl(), "Not on OpenCL: its printf has no result");
  with_every_build([&] {
    const Buffer counts = zeros<int>(2);
    EXPECT_EQ(
        printed_by("print_formats", {.grid = {1}, .block = {1}}, {1.5F, std::int64_t{-2}, counts}),
        "-7    42|ff  |010 +3 k % -2\n"
        "1.500000 1.23e+04 1e-05   -1.500 0x1.8p-1\n"
        "-2 18446744073709551614 10000000000 text squ    ab|\n"
        "no arguments\n");
    EXPECT_EQ(stream().download(counts), (std::vector{7, 0}));
  });
}

TEST_P(Language, EachThreadPrintsWholeLines) {
  std::vector<std::string> expected = {""};
  for (int block = 0; block < 20; ++block) {
    for (const int thread : {3, 19, 35})
      expected.push_back("block " + std::to_string(block) + " thread " + std::to_string(thread));
  }
  EXPECT_THAT(split(printed_by("print_from_threads", {.grid = {20}, .block = {40}}, {}), '\n'),
              ::testing::UnorderedElementsAreArray(expected));
}

TEST_P(Language, AFailedAssertionNamesItsPlaceAndCondition) {
  expect_failure("check_positive", ErrorCode::assertion, "\\.cu:[0-9]+.*threadIdx.x\\] > 0");
}

TEST_P(Language, ATrapEndsTheKernelThoughOthersWaitAtABarrier) {
  expect_failure("trap_unless_positive", ErrorCode::trap, "");
}

}  // namespace
}  // namespace heddle::test
