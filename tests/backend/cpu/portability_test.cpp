// The compiler on other processors, and with other versions of LLVM.

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <regex>

#include "backend/cpu/compile.hpp"
#include "backend/cpu/emit_llvm.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/cpu/random_kernel.hpp"
#include "backend/host/lower.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

struct Target {
  std::string name;
  cpu::Processor processor;
  unsigned char machine = 0;  ///< as an ELF header gives it
};

class OtherProcessor : public testing::TestWithParam<Target> {
 protected:
  static void expect_to_compile(const std::string& ptx, Dim3 block, int width) {
    constexpr std::size_t machine_field = 18;
    const host::LinkedModule module(ptx, "k.ptx");
    const host::Code code = host::lower(module, module.module().functions[0].name);
    const auto plan = std::get<cpu::Plan>(cpu::make_plan(code, block, width));
    const std::string object = cpu::assemble(emit_llvm(plan), GetParam().processor);
    EXPECT_EQ(static_cast<unsigned char>(object.at(machine_field)), GetParam().machine);
  }
};

INSTANTIATE_TEST_SUITE_P(
    , OtherProcessor,
    testing::Values(Target{"sse2", {"x86_64-linux-gnu", "x86-64", ""}, 62},
                    Target{"avx512", {"x86_64-linux-gnu", "skylake-avx512", ""}, 62},
                    Target{"neon", {"aarch64-linux-gnu", "neoverse-n1", ""}, 183},
                    Target{"sve", {"aarch64-linux-gnu", "neoverse-v1", ""}, 183}),
    [](const auto& target) { return target.param.name; });

TEST_P(OtherProcessor, GetsCodeForRandomKernels) {
  for (std::uint32_t seed = 0; seed < (is_full_suite() ? 60 : 3); ++seed) {
    SCOPED_TRACE(seed);
    const RandomKernel kernel = make_random_kernel(seed);
    expect_to_compile(kernel.ptx, kernel.block, std::array{8, 16, 32}[seed % 3]);
  }
}

/// These have what random kernels lack: approximate functions and matrix instructions.
TEST_P(OtherProcessor, GetsCodeForTheBenchmarksKernels) {
  HEDDLE_NEEDS_NVCC();
  int compiled = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(program_folder() / "../bench/kernels")) {
    const std::string name = file.path().stem();
    const bool is_quick = name == "black_scholes" || name == "nbody" || name == "hgemm_mma";
    if (file.path().extension() != ".ptx" || !(is_quick || is_full_suite())) continue;
    SCOPED_TRACE(name);
    expect_to_compile(read_file(file), {128}, 0);
    ++compiled;
  }
  EXPECT_GE(compiled, 3);
}

/// The libraries that the loader knows and Heddle supports, by version.
std::map<int, std::string> installed_llvms() {
  const std::string list = run_process({"/sbin/ldconfig", "-p"}).out;
  const std::regex entry(R"(=> (\S+/libLLVM(?:-|\.so\.)(1[5-9]|[2-9]\d)\S*))");
  std::map<int, std::string> found;
  for (std::sregex_iterator at(list.begin(), list.end(), entry), end; at != end; ++at) {
    found.emplace(std::stoi((*at)[2]), (*at)[1]);
  }
  return found;
}

/// This process has the newest, unless `HEDDLE_LLVM` says otherwise.
TEST(OldestLlvm, PassesTheseTests) {
  const std::map<int, std::string> libraries = installed_llvms();
  HEDDLE_SKIP_UNLESS(!libraries.empty(), "the loader knows no LLVM");
  const std::string& oldest = libraries.begin()->second;
  ProcessOptions options{.environment = {{"HEDDLE_LLVM", oldest}}};
  if (!is_full_suite()) options.environment.emplace("HEDDLE_TEST_SEEDS", "8");
  const ProcessResult result =
      run_process({std::filesystem::read_symlink("/proc/self/exe"), "--gtest_brief=1",
                   is_full_suite() ? "--gtest_filter=-OldestLlvm.*"
                                   : "--gtest_filter=RandomKernels.AgreeWith*:*OwnMemory"},
                  options);
  EXPECT_EQ(result.status, 0) << oldest << ":\n" << result.out << result.err;
  EXPECT_EQ(result.out.find(" 0 tests"), std::string::npos) << result.out;
}

}  // namespace
}  // namespace heddle::test
