#include "backend/cpu/arithmetic/samples.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <utility>

#include "backend/cpu/kernel_text.hpp"
#include "backend/host/expand.hpp"
#include "ptx/table.hpp"
#include "support/every_form.hpp"
#include "support/form_samples.hpp"

namespace heddle::test {
namespace {

using host::Bits;
using ptx::Form;
using ptx::Opcode;
using ptx::Type;

void expect_meaning(const FormSamples& samples) {
  const Form& form = samples.form;
  for (std::size_t i = 0; i < FormSamples::count; ++i) {
    const Bits expected = host::meaning_of(form)(form, samples.operand(1, i), samples.operand(2, i),
                                                 samples.operand(3, i), samples.operand(4, i));
    if (samples.result(i) != samples.canonical(expected))
      FAIL() << fmt::format("{}, not {:#x}", samples.describe(i), expected);
  }
}

struct Bound {
  const char* form;
  double (*exact)(double);
  double low;
  double high;
  double absolute;
  double relative;
};

}  // namespace

std::vector<Form> plain_forms() {
  std::vector<Form> forms;
  for (const Opcode opcode : ptx::all_opcodes()) {
    if (opcode > Opcode::cvt) continue;
    for (const Form& form : every_form(opcode)) {
      const bool is_approximate =
          form.type() == Type::f32 && opcode >= Opcode::rsqrt && opcode <= Opcode::tanh;
      const bool is_scalar = form.vector_size() == 1 && form.type() != Type::b128;
      if (!host::is_expanded(form) && is_scalar && !is_approximate && opcode != Opcode::lop3 &&
          ptx::requirements_of(form).target <= 90)
        forms.push_back(form);
    }
  }
  return forms;
}

void compare_with_meanings(const std::vector<Form>& forms, const Device& device,
                           std::uint32_t threads) {
  ASSERT_FALSE(forms.empty());
  constexpr std::ptrdiff_t batch_size = 50;
  for (auto first = forms.begin(); first != forms.end();) {
    const auto end = std::ranges::next(first, batch_size, forms.end());
    std::ranges::for_each(
        sample_forms({std::exchange(first, end), end}, device, {.gang_width = 8}, threads),
        expect_meaning);
  }
}

void expect_approximations_within_bounds(const Device& device) {
  constexpr double pi = std::numbers::pi;
  const auto rsqrt = [](double x) { return 1 / std::sqrt(x); };
  const std::vector<Bound> bounds = {
      {"ex2.approx.ftz", std::exp2, -126, 127.999, 0, 0x1p-23},
      {"ex2.approx", std::exp2, -160, 127.999, 0x1p-149, 0x1p-23},
      {"lg2.approx", std::log2, 0.5, 2, 0x1p-22, 0},
      {"lg2.approx", std::log2, 2, 3e38, 0, 0x1p-22},
      {"lg2.approx", std::log2, 1e-45, 0.5, 0, 0x1p-22},
      {"sin.approx", std::sin, -2 * pi, 2 * pi, std::exp2(-20.5), 0},
      {"cos.approx", std::cos, -2 * pi, 2 * pi, std::exp2(-20.5), 0},
      {"sin.approx", std::sin, -100 * pi, 100 * pi, std::exp2(-14.7), 0},
      {"cos.approx", std::cos, -100 * pi, 100 * pi, std::exp2(-14.7), 0},
      {"tanh.approx", std::tanh, -100, 100, 0, 0x1p-11},
      {"rsqrt.approx", rsqrt, 1e-45, 3e38, 0, std::exp2(-22.9)},
  };
  const Stream stream(device);
  std::mt19937 random(1);
  for (const Bound& bound : bounds) {
    // Spread evenly over the interval, and over the bit patterns in it.
    std::vector<float> x = {std::nanf("")};
    while (x.size() < 32768) {
      const auto value =
          x.size() % 2 == 0
              ? std::bit_cast<float>(static_cast<std::uint32_t>(random()))
              : static_cast<float>(bound.low + (bound.high - bound.low) *
                                                   static_cast<double>(random()) * 0x1p-32);
      if (value >= bound.low && value <= bound.high) x.push_back(value);
    }
    const Program program = kernel_with(fmt::format(
        "mad.wide.u32 %d0, %i, 4, %data; ld.f32 %f0, [%d0]; {}.f32 %f0, %f0; st.f32 [%d0], %f0;",
        bound.form));
    const Buffer buffer = stream.upload(x);
    stream.launch(stream.device().load(program).kernel<float*, std::uint64_t>("k"),
                  {.grid = {128}, .block = {256}}, buffer, 0);
    const std::vector<float> y = stream.download(buffer);
    EXPECT_TRUE(std::isnan(y[0])) << bound.form;
    for (std::size_t i = 1; i < x.size(); ++i) {
      const double exact = bound.exact(x[i]);
      ASSERT_NEAR(y[i], exact, bound.absolute + bound.relative * std::fabs(exact))
          << bound.form << " " << x[i];
    }
  }
}

}  // namespace heddle::test
