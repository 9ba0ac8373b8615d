// Every form that computes, on a GPU and on the interpreter with the same operands.

#include <fmt/format.h>

#include <algorithm>

#include "ptx/table.hpp"
#include "support/devices.hpp"
#include "support/every_form.hpp"
#include "support/form_samples.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Opcode;

/// Whether its bits follow from operands in registers alone.
bool is_exact(const Form& form) {
  const Opcode opcode = form.opcode();
  if (opcode > Opcode::cvt && opcode < Opcode::vadd) return false;
  if (opcode == Opcode::addc || opcode == Opcode::subc || opcode == Opcode::madc ||
      opcode == Opcode::lop3)
    return false;
  return !form.has(Modifier::approx) && !form.has(Modifier::full) && form.vector_size() == 1 &&
         form.type() != ptx::Type::b128 && ptx::requirements_of(form).target <= 90;
}

std::vector<Form> exact_forms() {
  std::vector<Form> forms;
  for (const Opcode opcode : ptx::all_opcodes())
    std::ranges::copy_if(every_form(opcode), std::back_inserter(forms), is_exact);
  return forms;
}

void expect_same(const FormSamples& found, const FormSamples& interpreted) {
  for (std::size_t i = 0; i < FormSamples::count; ++i) {
    if (found.result(i) != interpreted.result(i))
      FAIL() << fmt::format("{}, and the interpreter {:#x}", found.describe(i),
                            interpreted.result(i));
  }
}

class Forms : public OnEveryDevice {};

/// The other back ends' own tests hold them to the interpreter.
std::vector<TestDevice> nvidia_gpus() {
  std::vector<TestDevice> devices = every_device();
  std::erase_if(devices,
                [](const TestDevice& device) { return !device.label.starts_with("cuda"); });
  return devices;
}

INSTANTIATE_TEST_SUITE_P(, Forms, ::testing::ValuesIn(nvidia_gpus()),
                         ::testing::PrintToStringParamName());

TEST_P(Forms, AgreeWithTheInterpreter) {
  HEDDLE_SKIP_UNLESS(device().info().compute_capability.major >= 9, "No GPU: of sm_90 or later");
  const Device cpu = Device::named("cpu");
  const std::vector<Form> forms = exact_forms();
  ASSERT_FALSE(forms.empty());
  constexpr std::size_t batch = 100;
  for (std::size_t first = 0; first < forms.size(); first += batch) {
    const auto some = std::span(forms).subspan(first, std::min(batch, forms.size() - first));
    const std::vector<FormSamples> found = sample_forms(some, device(), options(), 32);
    const std::vector<FormSamples> interpreted = sample_forms(some, cpu, {.interpret = true}, 32);
    for (std::size_t i = 0; i < some.size(); ++i) expect_same(found[i], interpreted[i]);
  }
}

}  // namespace
}  // namespace heddle::test
