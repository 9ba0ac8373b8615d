#include "conformance/on_opencl.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "backend/opencl/translate.hpp"
#include "conformance/case_batch.hpp"

namespace heddle::test {
namespace {

struct Refusal {
  std::string_view cause;
  std::vector<std::string_view> signs;  ///< a case's code, or a kernel's name, has one of these
};

const std::vector<Refusal> of_cases = {
    {"needs f64", {"f64"}},
    {"needs atomics of 64", {"64"}},
    {"needs atomics of 128", {".b128"}},
    {"needs barriers in memory", {"mbarrier"}},
    {"needs bulk copies", {".bulk"}},
    {"needs clusters", {"barrier.cluster"}},
    {"needs tensor cores", {"matrix", "mma"}},
    {"needs a stack", {"alloca"}},
    {"is recursive", {".func"}},
    {"orders memory between blocks", {"acquire", "release", "acq_rel", "membar", "fence"}},
    {"stored in memory", {"[pointers]", "functions"}},
    {"for part of a block", {"bar"}},
    {"does not number its launches", {"%gridid"}},
    {"has no clock", {"%clock", "%globaltimer"}},
    {"reserved shared memory", {"%reserved_smem"}},
};

const std::vector<Refusal> of_kernels = {
    {"needs f64", {""}},
    {"needs atomics of 64", {""}},
    {"orders memory between blocks",
     {"summarize", "_lock", "look_back_scan", "last_block_sums", "mix_over_the_grid",
      "subtract_sum"}},
    {"synchronising the grid", {"tell_if_cooperative", "keep_multiples_of_3"}},  // the last with -G
    {"waits in a loop", {"relay"}},
    {"needs tensor cores", {"f16_square"}},
    {"needs barriers in memory", {"with_a_pipeline"}},
    {"reserved shared memory", {"tiles_of_64"}},
    {"stored in memory", {"use_variables"}},
    {"has no heap", {"make_shapes", "use_the_heap"}},
    {"is recursive", {"count_queens"}},
};

bool is_known(const std::vector<Refusal>& refusals, const Error& error, std::string_view text) {
  return error.code() == ErrorCode::unsupported &&
         std::ranges::any_of(refusals, [&](const Refusal& known) {
           const auto is_in_text = [&](std::string_view sign) {
             return text.find(sign) != text.npos;
           };
           return error.cause().find(known.cause) != std::string::npos &&
                  std::ranges::any_of(known.signs, is_in_text);
         });
}

}  // namespace

void remove_refused(std::vector<Case>& cases, const DeviceFeatures& features) {
  std::erase_if(cases, [&](const Case& variant) {
    // Threads that meet from two arms of a branch fail the launch; tests/backend/opencl shows that.
    if (variant.is_general && variant.code.starts_with("@pA bra other;")) return true;
    try {
      const host::LinkedModule module(Batch({variant}, Inputs::varying).ptx(), "case.ptx");
      static_cast<void>(opencl::translate(
          module, "cases", {.f64 = features.f64, .atomics_64 = features.atomics_64}));
      return false;
    } catch (const Error& error) {
      EXPECT_TRUE(is_known(of_cases, error, variant.declarations + variant.code))
          << variant.rows.front().place << ": " << error.what();
      return true;
    }
  });
}

AnyKernel kernel_or_skip(const Module& module, const std::string& name, bool on_opencl) {
  try {
    return module.kernel(name);
  } catch (const Error& error) {
    if (!on_opencl || !is_known(of_kernels, error, name)) throw;
  }
  [] { GTEST_SKIP() << "Not on OpenCL: it refuses this kernel, as it should"; }();
  // GoogleTest takes this for a result that has been reported.
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
}

}  // namespace heddle::test
