#include "heddle/ops/operation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ops/arrays.hpp"
#include "ops/draft.hpp"
#include "ops/kernels.hpp"

namespace heddle::ops {
namespace {

using detail::PlanDraft;
using Kind = Parameter::Kind;

/// A GPU of that architecture, as far as a plan can tell.
DeviceInfo typical_gpu(ptx::Target target) {
  const std::size_t shared_kib = target.number == 90 || target.number == 100  ? 227
                                 : target.number == 80 || target.number == 87 ? 163
                                 : target.number > 80                         ? 99
                                 : target.number >= 70                        ? 64
                                                                              : 48;
  return {.id = target.to_string(),
          .name = target.to_string(),
          .compute_capability = {target.number / 10, target.number % 10},
          .limits = {1024, {1024, 1024, 64}, {0x7fff'ffff, 65535, 65535}, shared_kib << 10},
          .processors = target.number >= 90 ? 132 : 108};
}

/// For what does not depend on the device.
const DeviceInfo& any_device() {
  static const auto* const info = new DeviceInfo(typical_gpu({80}));
  return *info;
}

/// Adds the parameters that every operation has, and gives each fallback its parameter's kind.
std::shared_ptr<const Definition> complete(Definition definition, CallSite site) {
  std::vector<Parameter>& parameters = definition.parameters;
  PlanDraft draft{definition, any_device(), site};
  const Request request(draft);
  if (definition.name.empty() || !definition.result || !definition.plan)
    request.refuse("a definition needs a name, a result and a plan");
  if (std::ranges::count(parameters, Kind::output, &Parameter::kind) +
          std::ranges::count(parameters, Kind::update, &Parameter::kind) !=
      1) {
    request.refuse("a definition needs exactly one output or update");
  }
  if (definition.variants)
    parameters.push_back({"variant", Kind::text, "which kernels to use", {}, true});
  parameters.push_back({"dtype", Kind::text, "the type of the first input", Value("f32")});

  Bindings fallbacks;
  std::set<std::string_view> names;
  for (const Parameter& parameter : parameters) {
    if (!names.insert(parameter.name).second)
      request.refuse(fmt::format("it has two parameters named '{}'", parameter.name));
    if (parameter.fallback) fallbacks.push_back({parameter.name, *parameter.fallback});
  }
  take_bindings(draft, fallbacks, true);
  for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i].fallback = draft.slots[i].value;
  return std::make_shared<const Definition>(std::move(definition));
}

PlanDraft start(const Definition& definition, const Bindings& fixed, const DeviceInfo& info,
                CallSite site) {
  PlanDraft draft{definition, info, site};
  take_bindings(draft, fixed, true);
  return draft;
}

void give_array(PlanDraft& draft, std::size_t index, Layout layout) {
  draft.slots[index].arrays = {
      add_array(draft, draft.definition.parameters[index].name, std::move(layout))};
  draft.slots[index].has_arrays = true;
}

void check_types(PlanDraft& draft) {
  if (draft.info.features.f64) return;
  for (const detail::Slot& slot : draft.slots) {
    const auto wide = std::ranges::find(slot.arrays, ElementType::f64, &Array::type);
    if (wide == slot.arrays.end()) continue;
    Request(draft).refuse(
        fmt::format("{} needs f64, which {} lacks", wide->to_string(), draft.info.id),
        "Use f32, or another device.", ErrorCode::unsupported);
  }
}

void give_example(PlanDraft& draft) {
  const Definition& definition = draft.definition;
  const Request request(draft);
  if (!definition.example)
    request.refuse("it has no example, so it needs real arrays", {}, ErrorCode::unsupported);
  std::size_t index = 0;
  for (Layout& layout : definition.example(request)) {
    while (index < draft.slots.size() && (definition.parameters[index].kind != Kind::input ||
                                          definition.parameters[index].is_optional)) {
      ++index;
    }
    if (index == draft.slots.size()) request.refuse("its example has more arrays than it takes");
    give_array(draft, index++, std::move(layout));
  }
  check_complete(draft);
  give_array(draft, output_index(definition), definition.result(request));
  check_types(draft);
}

void check_output(PlanDraft& draft) {
  const Request request(draft);
  const Layout wanted = draft.definition.result(request);
  const std::size_t written = output_index(draft.definition);
  const Array& output = request.array(draft.definition.parameters[written].name);
  if (static_cast<const Layout&>(output) == wanted) return;
  std::string inputs;
  for (const detail::Slot& slot : draft.slots) {
    for (const Array& input : slot.arrays) {
      if (&input != &output)
        inputs.append(inputs.empty() ? " for " : " and ").append(input.to_string());
    }
  }
  request.refuse(fmt::format("the result{} is {} {}, but was to go into {}", inputs,
                             name_of(wanted.type), to_string(wanted.shape), output.to_string()));
}

detail::BoundPlan bind_plan(PlanDraft draft, const Device& device, const Bindings& arguments) {
  draft.device = &device;
  take_bindings(draft, arguments, false);
  check_complete(draft);
  check_output(draft);
  check_overlap(draft);
  check_types(draft);
  Plan plan(draft);
  draft.definition.plan(plan);
  return compile(draft);
}

std::string example_text(PlanDraft draft, const ptx::ModuleOptions& options) {
  give_example(draft);
  Plan plan(draft);
  draft.definition.plan(plan);
  return module_text(draft.launches, options);
}

}  // namespace

Operation::Operation(Definition definition, CallSite site)
    : definition_(complete(std::move(definition), site)) {}

const Parameter& Operation::parameter(std::string_view name, CallSite site) const {
  return parameters()[parameter_index(*definition_, name, site)];
}

Operation Operation::specialize(const Bindings& values, CallSite site) const {
  PlanDraft draft = start(*definition_, fixed_, any_device(), site);
  take_bindings(draft, values, true);
  Operation result = *this;
  result.fixed_.clear();
  for (std::size_t i = 0; i < draft.slots.size(); ++i) {
    if (const std::optional<Value>& value = draft.slots[i].value)
      result.fixed_.push_back({parameters()[i].name, *value});
  }
  return result;
}

Layout Operation::result(const Bindings& arguments, CallSite site) const {
  PlanDraft draft = start(*definition_, fixed_, any_device(), site);
  take_bindings(draft, arguments, false);
  check_complete(draft);
  return definition_->result(Request(draft));
}

Call Operation::bind(const Device& device, const Bindings& arguments, CallSite site) const {
  return Call(std::make_shared<const detail::BoundPlan>(
      bind_plan(start(*definition_, fixed_, device.info(), site), device, arguments)));
}

void Operation::dispatch(const Stream& stream, const Bindings& arguments, CallSite site) const {
  const Device& device = stream.device();
  run(bind_plan(start(*definition_, fixed_, device.info(), site), device, arguments), stream, site);
}

std::vector<Operation::ExampleArray> Operation::example(CallSite site) const {
  PlanDraft draft = start(*definition_, fixed_, any_device(), site);
  give_example(draft);
  const std::size_t written = output_index(*definition_);
  std::vector<ExampleArray> arrays;
  const auto add_from = [&](std::size_t index) {
    for (const Array& array : draft.slots[index].arrays)
      arrays.push_back({array.name, {array.type, array.shape}});
  };
  for (std::size_t i = 0; i < draft.slots.size(); ++i) {
    if (i != written) add_from(i);
  }
  add_from(written);
  return arrays;
}

std::vector<std::string> Operation::variants(const DeviceInfo& device, CallSite site) const {
  if (!definition_->variants) return {};
  PlanDraft draft = start(*definition_, fixed_, device, site);
  if (definition_->example) give_example(draft);
  return definition_->variants(Request(draft));
}

std::string Operation::ptx(ptx::Target target, CallSite site) const {
  const DeviceInfo gpu = typical_gpu(target);
  return example_text(start(*definition_, fixed_, gpu, site), {.target = target});
}

std::string Operation::ptx_for(const DeviceInfo& device, CallSite site) const {
  return example_text(start(*definition_, fixed_, device, site), {});
}

}  // namespace heddle::ops
