#include "base/disk_cache.hpp"
#include "nvrtc/fixture.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;

std::size_t entries() { return DiskCache::from_environment().usage().entries; }

TEST_F(Nvrtc, CachesEverythingThatACompilationGives) {
  const CudaProgram program = compile_cuda("template <class T> __global__ void k() { T unused; }",
                                           {.names = {"k<int>", "k<float>"}});
  const Program first = program.compile("sm_80");
  const Program second = program.compile("sm_80");
  EXPECT_EQ(entries(), 1U);
  EXPECT_EQ(second.ptx(), first.ptx());
  EXPECT_EQ(second.compiler_output().cubin, first.compiler_output().cubin);
  EXPECT_EQ(second.compiler_output().log, first.compiler_output().log);
  EXPECT_EQ(second.compiler_output().lowered_names.at("k<int>"), "_Z1kIiEvv");
}

TEST_F(Nvrtc, KeysOnEveryOption) {
  const std::string source = "__global__ void k() {}";
  const std::vector<CudaOptions> all = {{},
                                        {.file = "other.cu"},
                                        {.names = {"k"}},
                                        {.defines = {"A"}},
                                        {.include_paths = {"A"}},
                                        {.headers = {{"A", ""}}},
                                        {.headers = {{"A", " "}}},
                                        {.architecture = "sm_86"},
                                        {.options = {"-UA"}},
                                        {.options = {"--fmad=false"}},
                                        {.line_information = false}};
  const DeviceInfo device = {.compute_capability = {8, 0}};
  for (const CudaOptions& options : all) (void)compile_cuda(source, options).compile(device);
  EXPECT_EQ(entries(), all.size());
}

TEST_F(Nvrtc, SeesAnEditOfANestedHeader) {
  put("src/a.h", "#include <lib/b.h>");
  put("include/lib/b.h", "#pragma once\n#include \"../lib/b.h\"\n#include \"c.h\"");
  put("include/lib/c.h", "#define VALUE 1");
  const CudaOptions options = {.file = "src/k.cu", .include_paths = {"include"}};
  EXPECT_EQ(value_after("#include \"a.h\"", options), 1);
  EXPECT_EQ(entries(), 1U);

  const auto time = fs::last_write_time("include/lib/c.h");
  put("include/lib/c.h", "#define VALUE 2");
  fs::last_write_time("include/lib/c.h", time);
  EXPECT_EQ(value_after("#include \"a.h\"", options), 2);
}

TEST_F(Nvrtc, SeesAHeaderThatComesToShadowAnother) {
  const CudaOptions options = {.file = "src/k.cu", .include_paths = {"first", "second"}};
  const std::string source = "#include \"limits.h\"\n#ifdef INT_MAX\n#define VALUE 0\n#endif";
  EXPECT_EQ(value_after(source, options), 0);
  int value = 0;
  for (const fs::path folder : {"second", "first", "src"}) {
    put(folder / "limits.h", "#define VALUE " + std::to_string(++value));
    EXPECT_EQ(value_after(source, options), value);
  }
  fs::remove("src/limits.h");
  EXPECT_EQ(value_after(source, options), 2);
}

TEST_F(Nvrtc, SeesAHeaderThatShadowsOneInsideTheToolkit) {
  const std::string source = "#include <cuda/std/cstdint>\n#ifndef VALUE\n#define VALUE 0\n#endif";
  put("include/cuda/mine.h", "");
  EXPECT_EQ(value_after(source, {.include_paths = {"include"}}), 0);
  put("include/cuda/std/climits", "#define VALUE 1");
  EXPECT_EQ(value_after(source, {.include_paths = {"include"}}), 1);
}

TEST_F(Nvrtc, FollowsEachWayToIncludeAFile) {
  const std::vector<std::pair<std::string, CudaOptions>> ways = {
      {" # /* a\n */ include /* b */ \"sub/v.h\" // c", {}},
      {"#inc\\\r\nlude \"sub/\\\nv.h\"", {}},
      {"/* a */ %:include\"sub/v.h\"", {}},
      {"#include <" + (work / "sub/v.h").string() + ">", {}},
      {"#include_next <v.h>", {.include_paths = {"sub"}}},
      {"#include <sub/memory.h>", {.headers = {{"sub/memory.h", "#include \"v.h\""}}}},
      {"#include <v.h>", {.options = {"-I", "sub"}}},
      {"#include <v.h>", {.options = {" -I=sub"}}},
      {"#include <v.h>", {.options = {"--include-path=sub"}}},
      {"", {.options = {"--pre-include=sub/v.h"}}},
      {"", {.options = {"-include", "v.h", "-Isub"}}}};
  for (const int value : {1, 2}) {
    put("sub/v.h", "#define VALUE " + std::to_string(value));
    for (const auto& [text, options] : ways) EXPECT_EQ(value_after(text, options), value) << text;
    EXPECT_GT(entries(), 7U * value);
  }
}

TEST_F(Nvrtc, SeesAHeaderThatIsOnlyAskedAbout) {
  const std::string source =
      "#if defined(__has_include) && __has_include(\"x.h\")\n#define VALUE 1\n"
      "#else\n#define VALUE 0\n#endif";
  EXPECT_EQ(value_after(source), 0);
  EXPECT_EQ(entries(), 1U);
  put("x.h", "");
  EXPECT_EQ(value_after(source), 1);
}

TEST_F(Nvrtc, DoesNotCacheWhatItCannotPredict) {
  put("computed.h", "#include NAME");
  for (const int value : {1, 2}) {
    put("v.h", "#define VALUE " + std::to_string(value));
    EXPECT_EQ(value_after("#include \"computed.h\"", {.defines = {"NAME=\"v.h\""}}), value);
  }
  (void)compile("#define HAS(x) __has_include(x)");
  (void)compile("__device__ char stamp[] = __TIME__;");
  (void)compile("__device__ char stamp[] = NOW;", {.defines = {"NOW=__TIME__"}});
  EXPECT_EQ(entries(), 0U);
  (void)compile("// We include nothing. #include NAME");
  EXPECT_EQ(entries(), 1U);
}

}  // namespace
}  // namespace heddle::test
