#include "dsl/fixture.hpp"

#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

int kernels_traced = 0;

ptx::Builder& kept_kernels() {
  static ptx::Builder module;
  return module;
}

}  // namespace

void expect_assembles(const std::string& ptx) {
  for (const char* arch : {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"}) {
    const Assembly assembly = assemble_with_ptxas(ptx, arch);
    EXPECT_TRUE(assembly.ok) << arch << ": " << assembly.log;
  }
}

std::string Dsl::fresh_name() { return "kernel" + std::to_string(kernels_traced++); }

void Dsl::keep(const Program& program) {
  if (GetParam().label == "cpu") kept_kernels().add(ptx::parse(program.ptx()));
}

// Without ptxas, the scenarios' test reports the skip.
void Dsl::TearDownTestSuite() {
  const ptx::Module module = kept_kernels().finish();
  if (find_ptxas() && !module.functions.empty()) expect_assembles(ptx::print(module));
  kept_kernels() = ptx::Builder();
}

void Dsl::expect_each_thread(detail::Callback<Val<int>, Val<int>> traced,
                             detail::Callback<int, int> expected) {
  constexpr int threads = 45;  // more than a warp, and no multiple of a gang
  std::vector<int> wanted(threads);
  for (int t = 0; t < threads; ++t) wanted[t] = expected(t);
  const auto kernel = [&](Ptr<int> out) { out[thread_index().x] = traced(thread_index().x); };
  EXPECT_EQ(run<int>(threads, {.block = {threads}}, kernel), wanted);
}

HEDDLE_TEST_ON_EVERY_DEVICE(Dsl);

}  // namespace heddle::test
