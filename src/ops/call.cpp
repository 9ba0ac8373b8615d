// Giving a plan's launches their kernels and arguments, and queueing them.

#include <fmt/core.h>

#include <algorithm>

#include "ops/draft.hpp"
#include "ops/kernels.hpp"

namespace heddle::ops {
namespace {

using detail::BoundPlan;
using detail::PlanMemory;

Shape shape_of(const std::vector<std::int64_t>& extents) {
  return std::vector<std::size_t>(extents.begin(), extents.end());
}

Argument pointer_to(const Array& array, const std::optional<AnyView>& row) {
  if (!row || array.size() == 0) return nullptr;
  return array.offset == 0 ? Argument(*row) : Argument(row->slice(array.offset, row->size()));
}

Argument argument_of(const Derived& source, const std::optional<AnyView>& row) {
  const Array& array = source.array;
  if (!source.make || !row || array.size() == 0) return pointer_to(array, row);
  return source.make(row->strided(shape_of(array.shape), shape_of(array.strides), array.offset));
}

void add_argument(BoundPlan::Step& step, const Operand& operand,
                  const std::vector<PlanMemory>& memories) {
  if (const auto* size = std::get_if<Size>(&operand.value)) {
    step.arguments.emplace_back(size->value());
  } else if (const auto* number = std::get_if<Number>(&operand.value)) {
    step.arguments.push_back(number->type == ElementType::f64
                                 ? Argument(number->value)
                                 : Argument(static_cast<float>(number->value)));
  } else {
    const auto* array = std::get_if<Array>(&operand.value);
    if (array != nullptr && memories.at(array->memory).scratch_count == 0)
      return step.arguments.push_back(pointer_to(*array, memories[array->memory].row));
    Derived source = array != nullptr ? Derived{*array} : std::get<Derived>(operand.value);
    const PlanMemory& memory = memories.at(source.array.memory);
    step.arguments.push_back(argument_of(source, memory.row));
    if (memory.scratch_count != 0)
      step.late.push_back({step.arguments.size() - 1, std::move(source)});
  }
}

}  // namespace

BoundPlan compile(detail::PlanDraft& draft) {
  BoundPlan plan{*draft.device, draft.definition.name, draft.variant, std::move(draft.memories)};
  plan.steps.reserve(draft.launches.size());
  for (const Launch& launch : draft.launches) {
    BoundPlan::Step step{kernel_for(plan.device, launch), launch.shape};
    const std::vector<ptx::Parameter>& parameters = step.kernel.signature().parameters;
    step.arguments.reserve(parameters.size());
    for (const ptx::Parameter& parameter : parameters) {
      const auto operand = std::ranges::find(launch.operands, parameter.name, &Operand::name);
      if (operand == launch.operands.end() || std::holds_alternative<Function>(operand->value)) {
        Request(draft).refuse(fmt::format("the launch '{}' has no operand for its parameter '{}'",
                                          launch.name, parameter.name));
      }
      add_argument(step, *operand, plan.memories);
    }
    plan.steps.push_back(std::move(step));
  }
  return plan;
}

void run(const BoundPlan& plan, const Stream& stream, CallSite site) {
  if (stream.device() != plan.device) {
    throw InputError(ErrorCode::invalid_argument,
                     fmt::format("{}: it is bound to {}, but the stream is on {}", plan.name,
                                 plan.device.info().id, stream.device().info().id),
                     {.location = site});
  }
  // All of it first, so that a want of memory leaves the output as it was.
  std::vector<std::optional<AnyView>> scratch;
  for (std::size_t i = 0; i < plan.memories.size(); ++i) {
    const PlanMemory& memory = plan.memories[i];
    if (memory.scratch_count == 0) continue;
    scratch.resize(plan.memories.size());
    scratch[i] = stream.allocate(memory.type, memory.scratch_count, site);
  }
  for (const BoundPlan::Step& step : plan.steps) {
    if (step.late.empty()) {
      stream.launch(step.kernel, step.shape, step.arguments);
      continue;
    }
    std::vector<Argument> arguments = step.arguments;
    for (const auto& [position, source] : step.late)
      arguments[position] = argument_of(source, scratch[source.array.memory]);
    stream.launch(step.kernel, step.shape, arguments);
  }
}

void Call::dispatch(const Stream& stream, CallSite site) const { run(*plan_, stream, site); }

std::vector<AnyKernel> Call::kernels() const {
  std::vector<AnyKernel> kernels;
  kernels.reserve(plan_->steps.size());
  for (const BoundPlan::Step& step : plan_->steps) kernels.push_back(step.kernel);
  return kernels;
}

const std::string& Call::variant() const { return plan_->variant; }

std::size_t Call::scratch_bytes() const {
  std::size_t bytes = 0;
  for (const PlanMemory& memory : plan_->memories)
    bytes += memory.scratch_count * size_of(memory.type);
  return bytes;
}

}  // namespace heddle::ops
