// Deleting any one barrier or bounds check from the project's own kernels is caught.

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "backend/check/on_check.hpp"
#include "heddle/cuda_program.hpp"
#include "scenarios.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

/// A launch whose blocks reach past every edge, so that each check is needed.
struct Subject {
  std::string name;
  LaunchShape shape;
  std::vector<Argument> numbers;
  std::vector<std::size_t> buffers;  ///< their sizes in words; they follow the numbers
  std::vector<std::string> checks;   ///< conditions, each of which may occur many times
  std::vector<std::string> exits;    ///< likewise, but true beyond the edge
  int barriers = 0;
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

constexpr std::size_t width = 37, height = 35, depth = 19;
const LaunchShape tiles = {.grid = {3, 3}, .block = {16, 16}};
const LaunchShape rows = {.grid = {2}, .block = {256}};
const std::vector<Argument> plane = {int{width}, int{height}};
const std::vector<Argument> product = {int{height}, int{width}, int{depth}};
const std::vector<std::size_t> matrices = {height * depth, depth* width, height* width};

std::vector<Subject> benchmark_kernels() {
  const std::vector<std::size_t> image = {width * height};
  return {
      {"saxpy", rows, {300, 2.0f}, {300, 300}, {"i < n"}},
      {"gradient", tiles, plane, image, {"x < width", "y < height"}},
      {"mandelbrot", tiles, {int{width}, int{height}, 4}, image, {}, {"x >= width", "y >= height"}},
      {"sgemm_naive", tiles, product, matrices, {"row < m", "column < n"}},
      {"sgemm_tiled",
       tiles,
       product,
       matrices,
       {"row < m", "column < n", "start + x < k", "start + y < k"},
       {},
       2},
      {"softmax", rows, {1, 300}, {300, 300}, {"t < step"}, {"row >= rows"}, 5},
      {"transpose",
       {.grid = {2, 2}, .block = {32, 8}},
       plane,
       {image[0], image[0]},
       {"x < width", "y + j < height", "x < height", "y + j < width"},
       {},
       1},
      {"tree_sum", rows, {300}, {300, 2}, {"i < n", "t < step"}, {}, 2},
  };
}

class Mutation : public OnCheck {
 protected:
  std::vector<Finding> findings(const Module& module, const Subject& subject) {
    std::vector<Argument> arguments = subject.numbers;
    for (const std::size_t size : subject.buffers) {
      std::vector<float> values(size);
      for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<float>(i * 7 % 31) / 8;
      arguments.emplace_back(stream.upload(values));
    }
    return run(module.kernel(subject.name), subject.shape, arguments);
  }

  void expect_caught(const Module& module, const Subject& subject, FindingKind kind) {
    EXPECT_THAT(findings(module, subject),
                ::testing::Contains(::testing::Field(&Finding::kind, kind)));
  }

  /// Of the PTX of an example: each barrier, and each comparison from a line with a `when`.
  void expect_deletions_caught(const Program& program, const std::string& file,
                               const Subject& subject, int checks) {
    EXPECT_THAT(findings(device.load(program), subject), ::testing::IsEmpty());
    const std::vector<std::string> source = lines_of(read_file(project_file(file)));
    const std::string& ptx = program.ptx();
    int barriers = subject.barriers;
    std::size_t source_line = 1;
    std::size_t at = 0;
    for (const std::string& line : lines_of(ptx)) {
      SCOPED_TRACE(fmt::format("without {}, of line {}", line, source_line));
      const auto with = [&](const std::string& text) {
        return device.load(Program(std::string(ptx).replace(at, line.size(), text)));
      };
      std::string operation, first;
      std::istringstream words(line);
      words >> operation >> first;
      if (operation == ".loc") words >> source_line;
      if (operation.starts_with("bar")) {
        expect_caught(with(""), subject, FindingKind::race);
        --barriers;
      } else if (operation.starts_with("setp") &&
                 source.at(source_line - 1).find("when(") != std::string::npos) {
        expect_caught(with("setp.eq.s32 " + first + " 0, 0;"), subject, FindingKind::out_of_bounds);
        --checks;
      }
      at += line.size() + 1;
    }
    EXPECT_EQ(barriers, 0);
    EXPECT_EQ(checks, 0);
  }
};

TEST_F(Mutation, OfTheGradientExampleIsCaught) {
  expect_deletions_caught(examples::gradient_program(), "examples/01_gradient.cpp",
                          {"gradient", tiles, plane, {width * height}}, 2);
}

TEST_F(Mutation, OfTheMatmulExampleIsCaught) {
  expect_deletions_caught(examples::matmul_program(), "examples/02_matmul.cpp",
                          {"sgemm", tiles, product, matrices, {}, {}, 2}, 6);
}

class BenchmarkMutation : public Mutation, public ::testing::WithParamInterface<Subject> {};

TEST_P(BenchmarkMutation, IsCaught) {
  HEDDLE_NEEDS_NVRTC();
  const Subject& subject = GetParam();
  const std::string source = read_file(project_file("bench/kernels/" + subject.name + ".cu"));
  EXPECT_THAT(findings(device.load(compile_cuda(source)), subject), ::testing::IsEmpty());

  const auto replace_each = [&](const std::string& part, const char* with, FindingKind kind) {
    int count = 0;
    for (auto at = source.find(part); at != std::string::npos; at = source.find(part, at + 1)) {
      const std::string mutant = std::string(source).replace(at, part.size(), with);
      SCOPED_TRACE(mutant);
      expect_caught(device.load(compile_cuda(mutant)), subject, kind);
      ++count;
    }
    return count;
  };
  EXPECT_EQ(replace_each("__syncthreads()", "", FindingKind::race), subject.barriers);
  for (const std::string& check : subject.checks) {
    EXPECT_GT(replace_each(check, "true", FindingKind::out_of_bounds), 0) << check;
  }
  for (const std::string& exit : subject.exits) {
    EXPECT_GT(replace_each(exit, "false", FindingKind::out_of_bounds), 0) << exit;
  }
}

INSTANTIATE_TEST_SUITE_P(, BenchmarkMutation, ::testing::ValuesIn(benchmark_kernels()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace heddle::test
