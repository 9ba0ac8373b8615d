// What the transforms ask of a device: kernels, passes, memory and registers.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "heddle/check.hpp"
#include "heddle/ops/fft.hpp"
#include "ops/library.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

using std::int64_t;

ops::Call bind_zeros(const Stream& stream, const char* name, const Shape& shape, ElementType type) {
  const AnyView x = AnyView::allocate(stream.device(), type, shape);
  stream.upload_bytes(std::vector<std::byte>(x.size_bytes()), x);
  return ops::find(name).bind(stream.device(), {{"x", x}, {"out", x}});
}

std::vector<int> numbers_after(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  std::vector<int> numbers;
  for (std::sregex_iterator match(text.begin(), text.end(), expression), end; match != end; ++match)
    numbers.push_back(std::stoi((*match)[1]));
  return numbers;
}

/// Every request of the call's kernels fills its sectors, and none has a bank conflict.
void expect_ideal_accesses(const Stream& stream, const ops::Call& call, ElementType type) {
  for (const AnyKernel& kernel : call.kernels()) start_profile(kernel);
  call.dispatch(stream);
  stream.synchronize();
  for (const AnyKernel& kernel : call.kernels()) {
    uint64_t requests = 0;
    for (const LineProfile& line : profile_of(kernel)) {
      SCOPED_TRACE(kernel.name() + " at " + line.location.to_string());
      EXPECT_EQ(line.bank_conflicts, 0);
      EXPECT_LE(line.global_sectors, line.global_requests * 2 * size_of(type));
      requests += line.shared_requests;
    }
    EXPECT_GT(requests, 0);
  }
}

TEST(FftKernels, PowersOfTwoTakeOneCoalescedPassWithoutBankConflicts) {
  const Stream stream(Device::named("check"));
  for (const ElementType type : {ElementType::f32, ElementType::f64}) {
    for (int n = 8; n <= 4096; n *= 2) {
      SCOPED_TRACE(fmt::format("{} of {}", n, name_of(type)));
      const ops::Call call = bind_zeros(stream, "fft", {4096 / n, n, 2}, type);
      EXPECT_EQ(call.kernels().size(), 1);
      EXPECT_EQ(call.scratch_bytes(), 0);
      expect_ideal_accesses(stream, call, type);
    }
  }
}

TEST(FftKernels, LongerLengthsAndColumnsAreCoalescedWithoutBankConflicts) {
  const Stream stream(Device::named("check"));
  for (const ElementType type : {ElementType::f32, ElementType::f64}) {
    expect_ideal_accesses(stream, bind_zeros(stream, "fft", {8192, 2}, type), type);
    expect_ideal_accesses(stream, bind_zeros(stream, "fft2", {512, 16, 2}, type), type);
  }
}

TEST(FftKernels, PlansOfSmoothLengthsAndSmallPrimesTakeOnePass) {
  for (const int n : {1000, 4095, 2039}) {
    const Buffer<float> x(Device::named("check"), {n, 2});
    EXPECT_EQ(ops::FftPlan("fft", x, x).call().kernels().size(), 1) << n;
  }
}

TEST(FftKernels, NewSizesReuseKernelsAndTakeLinearScratch) {
  const Stream stream(Device::named("check"));
  const auto kernels_for = [&](std::initializer_list<int> lengths) {
    std::set<const ptx::Signature*> kernels;
    for (const int n : lengths) {
      const ops::Call call = bind_zeros(stream, "fft", {n % 7 + 1, n, 2}, ElementType::f32);
      EXPECT_LE(call.scratch_bytes(), std::size_t{8} * 8 * (n % 7 + 1) * n);
      for (const AnyKernel& kernel : call.kernels()) kernels.insert(&kernel.signature());
    }
    return kernels.size();
  };
  EXPECT_EQ(kernels_for({67, 68, 69, 101, 127}), 1);
  EXPECT_EQ(kernels_for({16 * 3, 16 * 5, 8 * 3, 8 * 5}), 4);
  EXPECT_EQ(kernels_for({2053, 3001, 4093}), 4);
}

TEST(FftKernels, SpecialisationHasNoSizeParameterAndNoBoundsCheck) {
  const std::string text = ops::find("fft").specialize({{"n", 256}, {"batch", 64}}).ptx();
  const std::string kernel = text.substr(text.find(".entry fft_gpu_256"));
  EXPECT_THAT(kernel, ::testing::HasSubstr("st.global"));
  for (const char* needless : {"setp", "bra", "outer"})
    EXPECT_THAT(kernel, ::testing::Not(::testing::HasSubstr(needless)));
}

TEST(FftKernels, FitASmallDevice) {
  const DeviceInfo small{.id = "small",
                         .limits = {256, {256, 256, 64}, {1U << 30, 65535, 65535}, 32 << 10}};
  for (const char* variant : {"gpu", "cpu"}) {
    const std::string text =
        ops::find("fft2")
            .specialize({{"n", 4096}, {"m", 1024}, {"dtype", "f64"}, {"variant", variant}})
            .ptx_for(small);
    EXPECT_THAT(numbers_after(text, R"(, block (\d+))"), ::testing::Each(::testing::Le(256)));
    const bool is_static = std::string_view(variant) == "gpu";
    EXPECT_THAT(numbers_after(text, is_static ? R"(\.shared .*\[(\d+)\])" : R"(, shared (\d+))"),
                ::testing::AllOf(::testing::Not(::testing::IsEmpty()),
                                 ::testing::Each(::testing::Le(is_static ? 4096 : 32 << 10))));
  }
}

/// The operation with other sizes in its example, but not specialised for them.
ops::Operation general_form(std::string_view name, int length) {
  const std::vector<ops::Definition> all = ops::fft_definitions();
  ops::Definition definition = *std::ranges::find(all, name, &ops::Definition::name);
  for (ops::Parameter& parameter : definition.parameters) {
    if (parameter.name == "n" || parameter.name == "m") parameter.fallback = length;
  }
  return ops::Operation(std::move(definition));
}

void expect_no_spills(const ops::Operation& operation, const char* variant) {
  for (const char* type : {"f32", "f64"}) {
    const Assembly assembly = assemble_with_ptxas(
        operation.specialize({{"dtype", type}, {"variant", variant}}).ptx(), "sm_80");
    ASSERT_TRUE(assembly.ok) << assembly.log;
    EXPECT_THAT(numbers_after(assembly.log, R"((\d+) bytes spill)"),
                ::testing::AllOf(::testing::Not(::testing::IsEmpty()), ::testing::Each(0)))
        << type << ", " << variant;
  }
}

TEST(FftKernels, AssembleWithoutSpills) {
  HEDDLE_NEEDS_PTXAS();
  expect_no_spills(general_form("fft", 4096), "gpu");
  expect_no_spills(general_form("fft", 256), "cpu");
  expect_no_spills(general_form("irfft", 2039), "gpu");
  if (!is_full_suite()) return;
  for (const int n : {509, 512, 2197, 3003, 4095, 4099, 1 << 18}) {
    for (const char* name : {"ifft2", "irfft"}) {
      SCOPED_TRACE(fmt::format("{} of {}", name, n));
      for (const char* variant : {"gpu", "cpu"}) {
        expect_no_spills(general_form(name, n), variant);
        expect_no_spills(general_form(name, n).specialize({{"n", n}}), variant);
      }
    }
  }
}

}  // namespace
}  // namespace heddle::test
