#include "backend/opencl/strides.hpp"

#include <optional>
#include <utility>

namespace heddle::opencl {
namespace {

using host::Action;
using host::Source;
using host::Step;
using ptx::Modifier;
using ptx::Opcode;

constexpr std::int32_t longest_stride = 1 << 16;

bool is_long_integer(ptx::Type type) {
  return kind_of(type) != ptx::TypeKind::floating && bits_of(type) >= 32;
}

std::uint32_t constant_in(Source source) {
  return source.is_register ? 0 : static_cast<std::uint32_t>(source.value);
}

/// None for a register that no writer has been seen for.
using Strides = std::vector<std::optional<std::int32_t>>;

std::int32_t stride_after(const Step& step, const Strides& strides) {
  if (step.action == Action::query) {
    return step.query.kind == host::Query::Kind::special &&
                   step.query.special == ptx::Special::tid_x
               ? 1
               : 0;
  }
  const std::vector<std::uint32_t> factors = linear_factors(step);
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (step.sources[i].is_register) sum += factors[i] * strides[step.sources[i].reg()].value_or(0);
  }
  const auto stride = static_cast<std::int32_t>(sum);
  return -longest_stride <= stride && stride <= longest_stride ? stride : 0;
}

/// A register whose writers disagree, or change their minds, has 0 for good.
Strides agreed_strides(const host::Code& code) {
  Strides strides(code.register_bits.size());
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Step& step : code.steps) {
      const std::int32_t stride = stride_after(step, strides);
      for (const host::Register reg : step.results) {
        if (strides[reg] == stride || strides[reg] == 0) continue;
        strides[reg] = strides[reg] || code.register_bits[reg] < 32 ? 0 : stride;
        has_changed = true;
      }
    }
  }
  return strides;
}

}  // namespace

std::vector<std::uint32_t> linear_factors(const Step& step) {
  const ptx::Form& form = step.form;
  if (step.action != Action::compute || !is_long_integer(form.type()) || form.has(Modifier::sat) ||
      form.has(Modifier::hi))
    return {};
  const std::vector<Source>& in = step.sources;
  switch (form.opcode()) {
    case Opcode::mov: return {1};
    case Opcode::add: return {1, 1};
    case Opcode::sub: return {1, UINT32_MAX};
    case Opcode::mul: return {constant_in(in[1]), constant_in(in[0])};
    case Opcode::mad: return {constant_in(in[1]), constant_in(in[0]), 1};
    case Opcode::shl: return {in[1].is_register || in[1].value >= 32 ? 0U : 1U << in[1].value};
    case Opcode::cvt: return {is_long_integer(form.second_type()) ? 1U : 0U};
    default: return {};
  }
}

std::vector<std::int32_t> find_strides(const host::Code& code) {
  const Strides all = agreed_strides(code);
  std::vector<std::vector<const Step*>> writers(all.size());
  std::vector<Source> wanted;
  for (const Step& step : code.steps) {
    if (step.action == Action::compute) writers[step.results[0]].push_back(&step);
    const bool is_plain_access = step.action == Action::load || step.action == Action::store;
    if (is_plain_access && step.window == host::Window::shared) wanted.push_back(step.sources[0]);
  }
  std::vector<std::int32_t> strides(all.size());
  while (!wanted.empty()) {
    const Source source = wanted.back();
    wanted.pop_back();
    if (!source.is_register || strides[source.reg()] == all[source.reg()].value_or(0)) continue;
    strides[source.reg()] = all[source.reg()].value();
    for (const Step* step : writers[source.reg()]) {
      const std::vector<std::uint32_t> factors = linear_factors(*step);
      for (std::size_t i = 0; i < factors.size(); ++i) {
        if (factors[i] != 0) wanted.push_back(step->sources[i]);
      }
    }
  }
  return strides;
}

}  // namespace heddle::opencl
