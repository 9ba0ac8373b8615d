// Each kernel in planted/ has a twin. With PLANTED as 1 it has a bug, and the lines that end in
// a kind, such as `// race`, are exactly those of its findings. With PLANTED as 0 it is clean. A
// kernel whose name starts with `clean_` only looks wrong.
//
// Its arguments are `data`, 256 zeros; `fresh`, 256 unwritten ints; and a `zero` that the compiler
// cannot see. It gets 128 bytes of dynamic shared memory, and one thread unless its first line ends
// in `// BLOCKS x THREADS`, with `paired` after it for clusters of two. Both buffers are downloaded
// afterwards.

#include <map>
#include <set>
#include <sstream>

#include "backend/check/on_check.hpp"
#include "heddle/cuda_program.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

using Marks = std::set<std::pair<int, std::string>>;  // lines and kinds

struct Planted {
  std::filesystem::path file;
  std::string kernel;
  LaunchShape shape = {.block = {1}, .shared_bytes = 128};
  Marks marks;
};

void PrintTo(const Planted& planted, std::ostream* out) { *out << planted.kernel; }

/// Empty unless the line starts a kernel.
std::string kernel_named_in(const std::string& line) {
  if (!line.starts_with("KERNEL(") && !line.starts_with(".entry ")) return "";
  const std::size_t start = line.find_first_of("( ") + 1;
  return line.substr(start, line.find_first_of("()", start) - start);
}

/// A mark outside its kernel, in a function that it calls, is `// KIND in KERNEL`.
void read_kernels(const std::filesystem::path& file, std::map<std::string, Planted>& kernels) {
  const std::set<std::string> kinds = {"out-of-bounds", "misaligned", "use-after-free", "race",
                                       "uninitialized", "barrier",    "deadlock"};
  std::string current;
  int number = 0;
  for (const std::string& line : lines_of(read_file(file))) {
    ++number;
    const std::size_t comment = line.rfind("  // ");
    std::istringstream words(comment == std::string::npos ? "" : line.substr(comment + 5));
    std::string first, second, third, fourth;
    words >> first >> second >> third >> fourth;
    if (const std::string name = kernel_named_in(line); !name.empty()) {
      current = name;
      Planted& planted = kernels[name];
      planted.file = file;
      planted.kernel = name;
      if (second != "x") continue;
      planted.shape.grid.x = std::stoi(first);
      planted.shape.block.x = std::stoi(third);
      if (fourth == "paired") planted.shape.cluster.x = 2;
    } else if (kinds.contains(first)) {
      kernels[second == "in" ? third : current].marks.emplace(number, first);
    }
  }
}

std::vector<Planted> every_kernel() {
  std::map<std::string, Planted> kernels;
  for (const auto& file :
       std::filesystem::directory_iterator(project_file("tests/backend/check/planted"))) {
    read_kernels(file.path(), kernels);
  }
  std::vector<Planted> all;
  all.reserve(kernels.size());
  for (const auto& [name, planted] : kernels) all.push_back(planted);
  return all;
}

enum class Build : std::uint8_t { planted, mended, mended_for_debugging };

Module load(const Device& device, const std::filesystem::path& file, Build build) {
  const std::string word = "PLANTED";
  const std::string value = build == Build::planted ? "1" : "0";
  std::string text = read_file(file);
  if (file.extension() == ".cu") {
    CudaOptions options = {.file = file, .defines = {word + "=" + value}};
    if (text.starts_with("// For sm_90a.")) options.architecture = "compute_90a";
    if (build == Build::mended_for_debugging) options.options = {"-G"};
    return device.load(compile_cuda(text, options));
  }
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
    text.replace(at, word.size(), value);
  }
  return device.load(Program(text, file));
}

class PlantedBug : public OnCheck, public ::testing::WithParamInterface<Planted> {
 protected:
  void SetUp() override {
    if (GetParam().file.extension() == ".cu") {
      HEDDLE_NEEDS_NVRTC();
    }
  }

  std::vector<Finding> findings(Build build) {
    static std::map<std::pair<std::filesystem::path, Build>, Module> modules;
    const Planted& planted = GetParam();
    const std::pair key(planted.file, build);
    if (!modules.contains(key)) modules.emplace(key, load(device, planted.file, build));

    const Buffer<int> data = zeros(256);
    const Buffer<int> fresh(device, 256);
    std::vector<Finding> all =
        run(modules.at(key).kernel(planted.kernel), planted.shape, {data, fresh, 0});
    for (const Buffer<int>& buffer : {data, fresh}) {
      const auto more = findings_of([&] { static_cast<void>(stream.download(buffer)); });
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }
};

TEST_P(PlantedBug, IsFoundAtItsLinesAndItsTwinIsClean) {
  const Planted& planted = GetParam();
  EXPECT_THAT(findings(Build::mended), ::testing::IsEmpty());
  EXPECT_THAT(findings(Build::mended_for_debugging), ::testing::IsEmpty());
  ASSERT_EQ(planted.marks.empty(), planted.kernel.starts_with("clean_"));

  const std::vector<Finding> found = findings(Build::planted);
  SCOPED_TRACE(::testing::PrintToString(found));
  Marks marks;
  for (const Finding& finding : found) {
    const std::string kind(name_of(finding.kind));
    EXPECT_EQ(finding.site.location.file, planted.file);
    marks.emplace(finding.site.location.line, kind);
    if (finding.other && !finding.other->kernel.empty() && (kind == "race" || kind == "barrier")) {
      marks.emplace(finding.other->location.line, kind);
    }
  }
  EXPECT_EQ(marks, planted.marks);
  EXPECT_LE(found.size(), 1) << "one bug is one finding";
  EXPECT_EQ(::testing::PrintToString(findings(Build::planted)), ::testing::PrintToString(found));
}

INSTANTIATE_TEST_SUITE_P(, PlantedBug, ::testing::ValuesIn(every_kernel()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace heddle::test
