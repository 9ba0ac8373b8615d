#include "dsl/fixture.hpp"

#include <map>

#include "heddle/ptx/signature.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

int kernels_traced = 0;

/// By whether they need more than the oldest target that ptxas has.
std::map<bool, ptx::Builder>& kept_kernels() {
  static std::map<bool, ptx::Builder> modules;
  return modules;
}

}  // namespace

void expect_assembles(const std::string& ptx) {
  const int lowest = ptx::outline(ptx).target.number;
  EXPECT_LE(lowest, 80);
  for (const int number : {75, 80, 86, 89, 90, 100, 120}) {
    if (number < lowest) continue;
    const std::string arch = ptx::Target{number}.to_string();
    const Assembly assembly = assemble_with_ptxas(ptx, arch);
    EXPECT_TRUE(assembly.ok) << arch << ": " << assembly.log;
  }
}

void expect_refused(std::string_view cause, detail::Callback<void, Ptr<int>> body, CallSite site) {
  try {
    (void)trace("k", [&](Ptr<int> p) { body(p); });
    ADD_FAILURE() << "nothing was thrown at line " << site.line;
  } catch (const InputError& error) {
    EXPECT_NE(error.cause().find(cause), std::string::npos) << error.what();
    EXPECT_EQ(error.location().file, site.file) << error.what();
  }
}

int target_of(detail::Callback<void, Ptr<int>> body) {
  return ptx::outline(trace("k", [&](Ptr<int> p) { body(p); }).ptx()).target.number;
}

std::string Dsl::fresh_name() { return "kernel" + std::to_string(kernels_traced++); }

void Dsl::keep(const Program& program) {
  if (GetParam().label != "cpu") return;
  const ptx::Module module = ptx::parse(program.ptx());
  kept_kernels()[module.target.number > 75].add(module);
}

void Dsl::skip_for_want_of_f64(const Program& program) {
  if (features().f64 || program.ptx().find(".f64") == std::string::npos) return;
  [] { GTEST_SKIP() << "Not on OpenCL: this device lacks f64"; }();
  // GoogleTest takes this for a result that has been reported.
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
}

// Without ptxas, the scenarios' test reports the skip.
void Dsl::TearDownTestSuite() {
  for (const auto& [is_newer, module] : std::exchange(kept_kernels(), {})) {
    if (find_ptxas()) expect_assembles(ptx::print(module.finish()));
  }
}

void Dsl::expect_each_thread(detail::Callback<Val<int>, Val<int>> traced,
                             detail::Callback<int, int> expected, int threads) {
  std::vector<int> wanted(threads);
  for (int t = 0; t < threads; ++t) wanted[t] = expected(t);
  const auto kernel = [&](Ptr<int> out) { out[thread_index().x] = traced(thread_index().x); };
  EXPECT_EQ(run<int>(threads, {.block = {static_cast<unsigned>(threads)}}, kernel), wanted);
}

HEDDLE_TEST_ON_EVERY_DEVICE(Dsl);

}  // namespace heddle::test
