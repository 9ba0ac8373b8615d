#include <cstdint>
#include <future>
#include <limits>

#include "heddle/ptx/signature.hpp"
#include "nvrtc/fixture.hpp"
#include "runtime/names.hpp"

namespace heddle::test {
namespace {

using namespace std::string_literals;

enum class Colour : std::uint8_t { red, blue = 200 };
struct Point {};

TEST(NameExpressions, AreSpeltAsInCpp) {
  EXPECT_EQ((name_expression<float, unsigned>("ns::scan", 256, true, -3)),
            "ns::scan<float, unsigned int, 256, true, -3>");
  EXPECT_EQ(name_expression("f", 4, cuda_type_name<Half>(), "float4"), "f<4, __half, float4>");
  EXPECT_EQ(cuda_type_name<const BFloat16>(), "__nv_bfloat16 const");
  EXPECT_EQ(cuda_type_name<Point*>(), "heddle::test::Point*");
}

TEST_F(Nvrtc, KeepsTheTypeAndValueOfEachTemplateArgument) {
  const std::vector names = {name_expression("pick", std::numeric_limits<int>::min()),
                             name_expression("pick", std::numeric_limits<std::int64_t>::min()),
                             name_expression("pick", ~0ULL),
                             name_expression("pick", short{-7}),
                             name_expression("pick", 7U),
                             name_expression("pick", Colour::blue),
                             name_expression("pick", 'a'),
                             name_expression("pick", false)};
  const Module module = load(R"(
namespace heddle::test { enum class Colour : unsigned char { red, blue = 200 }; }
template <auto> constexpr int position = -2;
template <> constexpr int position<-2147483647 - 1> = 0;
template <> constexpr int position<-9223372036854775807L - 1> = 1;
template <> constexpr int position<~0ULL> = 2;
template <> constexpr int position<short(-7)> = 3;
template <> constexpr int position<7U> = 4;
template <> constexpr int position<heddle::test::Colour::blue> = 5;
template <> constexpr int position<'a'> = 6;
template <> constexpr int position<false> = 7;
template <auto value> __global__ void pick(int* out) { *out = position<value>; }
)",
                             {.names = names});
  for (int i = 0; i < std::ssize(names); ++i) EXPECT_EQ(result_of(module, names[i]), i) << names[i];
}

TEST_F(Nvrtc, NamesVariablesAndKernelsOfAnyLinkage) {
  const Module module = load(R"(
template <int n> __device__ int table[2] = {n, 2 * n};
namespace { __global__ void hidden(int* out) { *out = table<3>[1]; } }
extern "C" __global__ void plain(int* out) { *out = 1; }
)",
                             {.names = {"&table<3>", "hidden", "hidden"}});
  EXPECT_EQ(result_of(module, "hidden"), 6);
  EXPECT_EQ(result_of(module, "plain"), 1);
  EXPECT_EQ(Stream(Device::named("cpu")).download(module.global<int>("&table<3>")),
            (std::vector{3, 6}));
}

TEST_F(Nvrtc, TellsOverloadsApart) {
  const std::string cast = "(void(*)(int*))fill";
  const Module module = load(R"(
template <int> struct Tag {};
__global__ void fill(int* out) { *out = 5; }
__global__ void fill(Tag<1>*, void (*)(int)) {}
__global__ void other() {}
)",
                             {.names = {cast}});
  EXPECT_EQ(result_of(module, cast), 5);
  EXPECT_EQ(result_of(module, "fill(int *)"), 5);
  EXPECT_EQ(module.kernel("fill(Tag<1>*, void(*)(int))").signature().parameters.size(), 2U);
  HEDDLE_EXPECT_ERROR(module.kernel("fill"), invalid_argument, "fill(int*)");
  HEDDLE_EXPECT_ERROR(module.kernel("absent"), not_found, "fill(int*)",
                      "fill(Tag<1>*, void (*)(int))", "other");
  for (const char* name : {cast.c_str(), "static_cast<void(*)(int*)>(fill)", "scan<float>"}) {
    EXPECT_TRUE(runtime::is_name_expression(name)) << name;
  }
  for (const char* name : {"fill", "fill(int*)", "fill(Tag<1>*)"}) {
    EXPECT_FALSE(runtime::is_name_expression(name)) << name;
  }
}

TEST(KernelChoices, LeaveOutWhatTheToolkitBrings) {
  const auto offered = [](const std::vector<ptx::Signature>& kernels) {
    std::string names;
    for (const auto& choice : runtime::kernel_choices(kernels)) names += choice.name + ";";
    return names;
  };
  const ptx::Signature empty = {.name = "_ZN3cub2v16detail11EmptyKernelIvEEvv"};
  const ptx::Signature reduce = {.name = "_ZN3cub6ReduceEv"};
  EXPECT_EQ(offered({empty, {.name = "_Z4cubev"}, reduce}), "cube;");
  EXPECT_EQ(offered({empty, reduce}), "cub::Reduce;");
  EXPECT_EQ(offered({empty}), "");
}

TEST_F(Nvrtc, TakesDefinesHeadersAndOptions) {
  put("my folder/disk.h", "#define DISK 300");
  EXPECT_EQ(value_after("#include <disk.h>\n#include \"sub/memory.h\"\nstatic_assert(__cplusplus > "
                        "201703);\n#define VALUE ADD(DISK, MEMORY) + FLAG",
                        {.defines = {"FLAG", "ADD(a,b)=(a + b)"},
                         .include_paths = {"my folder"},
                         .headers = {{"sub/memory.h", "#define MEMORY 20"}},
                         .options = {"-std=c++20"}}),
            321);
  EXPECT_THAT(
      compile("__global__ void k(float* p) { *p = sinf(*p); }", {.options = {"--use_fast_math"}})
          .ptx(),
      HasSubstr("sin.approx"));
}

TEST_F(Nvrtc, GivesTheLogOfASuccess) {
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_THAT(
        compile("\n__global__ void k() { int unused; }", {.file = "mine.cu"}).compiler_output().log,
        HasSubstr("mine.cu(2): warning"));
  }
}

TEST_F(Nvrtc, KeepsTheSourcesAlsoOnACacheHit) {
  const std::map<std::string, std::string> expected = {{"mine.cu", "#include \"a.h\""},
                                                       {"a.h", "__global__ void k() {}"}};
  for (int turn = 0; turn < 2; ++turn) {
    const Program program = compile(expected.at("mine.cu"),
                                    {.file = "mine.cu", .headers = {{"a.h", expected.at("a.h")}}});
    EXPECT_EQ(program.compiler_output().sources, expected);
  }
}

TEST_F(Nvrtc, PlacesAnErrorInTheUsersFile) {
  HEDDLE_EXPECT_ERROR(compile("#warning error: no\n#include <cmath>\n__global__ void k() { typo; }",
                              {.file = "a (1): b.cu"}),
                      invalid_source, "a (1): b.cu:3: identifier \"typo\" is undefined", "^");
  put("inner.h", "\n\n\nstatic_assert(false, \"so: no\");");
  HEDDLE_EXPECT_ERROR(compile("#include \"inner.h\""), invalid_source, "inner.h:4: static",
                      "so: no");
  HEDDLE_EXPECT_ERROR(compile("template <class> __global__ void k();", {.names = {"k<flaot>"}}),
                      invalid_source, "source.cu: in a name expression: identifier \"flaot\"");
  // Not in the line before, whose type comes unasked.
  HEDDLE_EXPECT_ERROR(compile("__device__ uint32_t x;\n__device__ typo y;"), invalid_source,
                      "source.cu:2: ");
}

TEST_F(Nvrtc, PlacesAFaultInTheUsersFile) {
  const std::string source = "__global__ void k(int* out) {\n  *out = 1;\n  __trap();\n}";
  try {
    result_of(load(source, {.file = "mine.cu"}), "k");
    FAIL();
  } catch (const KernelError& error) {
    EXPECT_EQ(error.location().file, "mine.cu");
    EXPECT_EQ(error.location().line, 3);
  }
  EXPECT_THAT(compile(source, {.line_information = false}).ptx(), Not(HasSubstr(".loc\t")));
}

TEST_F(Nvrtc, RefusesWrongOptions) {
  HEDDLE_EXPECT_ERROR(compile("", {.options = {"-O3"}}), invalid_argument, "-O3");
  HEDDLE_EXPECT_ERROR(compile("", {.options = {"-I"}}), invalid_argument, "-I needs a value");
  HEDDLE_EXPECT_ERROR(compile("", {.options = {"-dlto"}}), invalid_argument, "no PTX");
  HEDDLE_EXPECT_ERROR(compile("", {.defines = {"A=1\0 + 1"s}}), invalid_argument, "NUL");
  HEDDLE_EXPECT_ERROR(compile("", {.include_paths = {""}}), invalid_argument, "is empty");
  HEDDLE_EXPECT_ERROR(load("", {.architecture = "sm_80", .options = {"-arch=sm_90"}}),
                      invalid_argument, "two architectures");
  HEDDLE_EXPECT_ERROR(compile_cuda("").compile("ampere"), invalid_argument, "not an architecture");
  HEDDLE_EXPECT_ERROR(compile_cuda("").compile("sm_35"), unsupported, "cannot compile for sm_35");
}

TEST_F(Nvrtc, AssemblesOnlyForARealArchitecture) {
  const CudaProgram good = compile_cuda("__global__ void k() {}");
  EXPECT_TRUE(good.compile("sm_90a").compiler_output().cubin.starts_with("\177ELF"));
  EXPECT_EQ(good.compile("compute_90a").compiler_output().cubin, "");
  EXPECT_EQ(ptx::outline(good.compile("compute_90a").ptx()).target.to_string(), "sm_90a");
  HEDDLE_EXPECT_ERROR(compile_cuda("__global__ void k() { asm(\"frob;\"); }").compile("sm_80"),
                      invalid_source, "source.cu: Not a name of any known instruction");
  EXPECT_EQ(value_after("#define VALUE __CUDA_ARCH__"), 800);
  EXPECT_EQ(value_after("#define VALUE __CUDA_ARCH__", {.options = {"-arch", "sm_90"}}), 900);
}

TEST_F(Nvrtc, ReadsByteOrderMarksAndEachLineEndButRefusesNul) {
  const std::string mark = "\xEF\xBB\xBF";
  put("sub/outer.h", mark + "#pragma once\r\n#include \"inner.h\"\r\nconstexpr int outer = 20;");
  put("sub/inner.h", mark + "constexpr int inner = 300; // \xE9");
  EXPECT_EQ(
      value_after(mark + "#include \"sub/outer.h\"\n#include <outer.h>\n#include <memory.h>\n"
                         "#define VALUE inner + outer + MEMORY",
                  {.include_paths = {"sub"}, .headers = {{"memory.h", mark + "#define MEMORY 1"}}}),
      321);

  put("old.h", "// one\r#define OLD 2\r");
  EXPECT_EQ(value_after("// two\r#include \"old.h\"\r#define VALUE OLD"), 2);
  put("inner.h", "");
  HEDDLE_EXPECT_ERROR(compile("#include \"inner.h\"\n#include \"sub/outer.h\""), invalid_source,
                      "sub/inner.h: a header with a byte order mark");
  HEDDLE_EXPECT_ERROR(compile("\n\0__global__ void k() {}"s), invalid_source,
                      "source.cu:2:", "NUL");
  put("wide.h", "\xFF\xFE/\0/"s);
  HEDDLE_EXPECT_ERROR(compile("#include \"wide.h\""), invalid_file, "wide.h:1:", "UTF-16");
  EXPECT_NO_THROW(compile("#if 0\n#include \"/dev/null\"\n#endif"));
  HEDDLE_EXPECT_ERROR(compile("#include \"/dev/zero\""), invalid_source, "/dev/zero",
                      "ordinary file");
}

TEST_F(Nvrtc, CompilesFromManyThreads) {
  std::vector<std::future<int>> results(6);
  for (int i = 0; i < 6; ++i) {
    results[i] = std::async(std::launch::async,
                            [i] { return value_after("#define VALUE " + std::to_string(i % 3)); });
  }
  for (int i = 0; i < 6; ++i) EXPECT_EQ(results[i].get(), i % 3);
}

TEST_F(Nvrtc, NamesHostCodeAsTheCauseWithoutNvcc) {
  HEDDLE_EXPECT_ERROR(compile("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }"),
                      invalid_source, "source.cu:2: this is host code", "nvcc", "__CUDACC_RTC__");
  HEDDLE_EXPECT_ERROR(compile("\n#include <vector>"), invalid_source, "source.cu:2: ", "\"vector\"",
                      "host code needs nvcc");
  HEDDLE_EXPECT_ERROR(compile("__global__ void k(void** p) { *p = alloca(8); }"), invalid_source,
                      "\"alloca\" is undefined", "nvcc");
}

TEST_F(Nvrtc, SendsHostCodeThroughNvcc) {
  HEDDLE_SKIP_UNLESS(nvcc, "nvcc was not found");
  const ScopedVariable with_nvcc("HEDDLE_NVCC", *nvcc);
  put("a, $(b) `c`/disk.h", "#include \"nested.h\"");
  put("a, $(b) `c`/nested.h", "#define DISK 4000");
  put("src/beside.h", "#define BESIDE 300");
  const std::string source = R"(#include <vector>
#include <disk.h>
#include "beside.h"
#include "memory.h"
template <int n> __device__ int bias = n;
template <class T> __global__ void k(int* out) { *out = DISK + BESIDE + MEMORY + sizeof(TEXT) + bias<0>; }
int main() { std::vector<int> host; }
)";
  const CudaOptions options = {.file = "src/main.cu",
                               .names = {"k<char>", "&bias<0>"},
                               .defines = {"TEXT=\"$HOME, `x`\""},
                               .include_paths = {"a, $(b) `c`"},
                               .headers = {{"memory.h", "#define MEMORY 20"}}};
  const Module module = load(source, options);
  EXPECT_EQ(result_of(module, "k<char>"), 4331);
  EXPECT_EQ(module.global<int>("&bias<0>").size(), 1U);
  put("a, $(b) `c`/nested.h", "#define DISK 5000");
  EXPECT_EQ(result_of(load(source, options), "k<char>"), 5331);
  HEDDLE_EXPECT_ERROR(compile("int main() {}\n__global__ void k() { typo; }"), invalid_source,
                      "source.cu:2: identifier \"typo\"");
}

TEST_F(Nvrtc, SendsWhatItLacksThroughNvcc) {
  HEDDLE_SKIP_UNLESS(nvcc, "nvcc was not found");
  const ScopedVariable with_nvcc("HEDDLE_NVCC", *nvcc);
  const std::string source = R"(#include <type_traits>
__global__ void k(int* out) {
  auto* room = static_cast<volatile int*>(alloca(-8 * *out));
  room[-*out] = sizeof(std::aligned_union_t<1, char[7]>);
  *out = room[1];
}
)";
  EXPECT_EQ(result_of(load(source), "k"), 7);
  HEDDLE_EXPECT_ERROR(compile(source + "__device__ typo x;"), invalid_source, "source.cu:7: ");
}

TEST_F(Nvrtc, GivesOneLogForAMistakeThoughThereIsNvcc) {
  HEDDLE_SKIP_UNLESS(nvcc, "nvcc was not found");
  const std::string source = "typedef short uint32_t;\n__global__ void k() { typo; }";
  const auto message = [&](const std::string& program, const CudaOptions& options) {
    const ScopedVariable chosen("HEDDLE_NVCC", program);
    try {
      return compile(source, options).ptx();
    } catch (const InputError& error) {
      return std::string(error.what());
    }
  };
  const std::string alone = message(work / "no-nvcc", {});
  EXPECT_THAT(alone, testing::StartsWith("source.cu:2: identifier \"typo\""));
  EXPECT_EQ(message(*nvcc, {}), alone);
  EXPECT_EQ(message("/bin/false", {}), alone);
  EXPECT_EQ(message(*nvcc, {.headers = {{"../not for nvcc.h", ""}}}), alone);

  const ScopedVariable with_nvcc("HEDDLE_NVCC", *nvcc);
  HEDDLE_EXPECT_ERROR(compile_cuda("__global__ void k() { asm(\"frob;\"); }").compile("sm_80"),
                      invalid_source, "Not a name of any known instruction");
}

}  // namespace
}  // namespace heddle::test
