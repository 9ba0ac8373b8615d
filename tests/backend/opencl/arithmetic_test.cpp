#include "backend/cpu/arithmetic/samples.hpp"
#include "backend/cpu/kernel_text.hpp"
#include "backend/opencl/on_opencl.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Opcode;

bool names(const Form& form, std::string_view part) {
  return form.to_string().find(part) != std::string::npos;
}

/// The quick suite takes one in `stride` of the conversions, and of the other floating forms.
std::vector<Form> forms_for(const Device& device, std::size_t stride, bool only_f32) {
  std::vector<Form> forms;
  std::size_t count = 0;
  for (const Form& form : plain_forms()) {
    const bool is_floating = names(form, "f16") || names(form, "f32") || names(form, "f64");
    const bool is_approximate = form.has(Modifier::approx) && form.type() != ptx::Type::f64;
    if (is_approximate || (names(form, "f64") && !device.info().features.f64)) continue;
    if (only_f32 && !names(form, "f32") && !names(form, "bf16")) continue;
    const std::size_t every = form.opcode() == Opcode::cvt ? 3 * stride : is_floating ? stride : 1;
    if (is_full_suite() || ++count % every == 0) forms.push_back(form);
  }
  return forms;
}

Device with_least(const Device& device) {
  const ScopedVariable limits("HEDDLE_OPENCL_LIMITS",
                              "f64=0,atomics64=0,denormals=0,exact_division=0");
  return Device::named(device.info().id);
}

TEST_F(Translated, FormsAgreeWithTheInterpreter) {
  compare_with_meanings(forms_for(device(), 3, false), device(), 8);
}

TEST_F(Translated, WhatADeviceLacksOfF32IsEmulated) {
  const Device least = with_least(device());
  compare_with_meanings(forms_for(least, 5, true), least, 8);
}

TEST_F(Translated, DivisionAndRootsAreExactWhereOnlyThoseOfF64Are) {
  const ScopedVariable limits("HEDDLE_OPENCL_LIMITS", "exact_division=0");
  std::vector<Form> forms;
  for (const char* spelling :
       {"div.rn.f32", "div.rn.ftz.f32", "div.rz.f32", "rcp.rn.f32", "sqrt.rn.f32"})
    forms.emplace_back(spelling);
  compare_with_meanings(forms, Device::named(device().info().id), 8);
}

TEST_F(Translated, ApproximationsAreWithinTheErrorBoundsOfTheIsa) {
  expect_approximations_within_bounds(device());
  if (is_full_suite()) expect_approximations_within_bounds(with_least(device()));
}

TEST_F(Translated, WhatADeviceLacksOf64BitsIsRefused) {
  const auto load = [&](const std::string& body) {
    return with_least(device()).load(kernel_with(body)).kernel("k");
  };
  HEDDLE_EXPECT_ERROR(load("add.f64 %d0, %n, %n; st.global.b64 [%data], %d0;"), unsupported,
                      "k.ptx:9", "'add.f64' needs f64");
  HEDDLE_EXPECT_ERROR(load("red.global.add.u64 [%data], 1;"), unsupported, "k.ptx:9",
                      "needs atomics of 64");
}

}  // namespace
}  // namespace heddle::test
