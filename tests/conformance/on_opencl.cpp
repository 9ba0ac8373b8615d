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
};

const std::vector<Refusal> of_kernels = {
    {"needs f64", {""}},
    {"needs atomics of 64", {""}},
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
