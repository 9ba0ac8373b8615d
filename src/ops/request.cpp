#include <fmt/core.h>

#include "ops/draft.hpp"

namespace heddle::ops {
namespace {

const detail::Slot& slot_of(const detail::PlanDraft& draft, std::string_view name) {
  return draft.slots[parameter_index(draft.definition, name, draft.site)];
}

template <class T>
const T& value_of(detail::PlanDraft& draft, std::string_view name) {
  const std::size_t index = parameter_index(draft.definition, name, draft.site);
  const std::optional<Value>& given = draft.slots[index].value;
  const std::optional<Value>& value = given ? given : draft.definition.parameters[index].fallback;
  if (!value) Request(draft).refuse(fmt::format("'{}' is missing", name));
  const T* held = std::get_if<T>(&value->held());
  if (held == nullptr)
    Request(draft).refuse(fmt::format("its definition reads '{}' as another kind of value", name));
  return *held;
}

}  // namespace

const DeviceInfo& Request::device() const { return draft_->info; }

bool Request::has(std::string_view name) const {
  const std::size_t index = parameter_index(draft_->definition, name, draft_->site);
  const detail::Slot& slot = draft_->slots[index];
  return slot.has_arrays || slot.value || draft_->definition.parameters[index].fallback;
}

const Array& Request::array(std::string_view name) const {
  const std::vector<Array>& arrays = slot_of(*draft_, name).arrays;
  if (arrays.empty()) refuse(fmt::format("the array '{}' is missing", name));
  return arrays.front();
}

std::vector<Array> Request::arrays(std::string_view name) const {
  return slot_of(*draft_, name).arrays;
}

Number Request::number(std::string_view name, ElementType type) const {
  return {value_of<double>(*draft_, name), slot_of(*draft_, name).is_fixed, type};
}

std::int64_t Request::integer(std::string_view name) const {
  return value_of<std::int64_t>(*draft_, name);
}

const std::vector<std::int64_t>& Request::integers(std::string_view name) const {
  return value_of<Value::Integers>(*draft_, name);
}

const std::string& Request::text(std::string_view name) const {
  return value_of<std::string>(*draft_, name);
}

const Function& Request::function(std::string_view name) const {
  return value_of<Function>(*draft_, name);
}

ElementType Request::type() const {
  for (const detail::Slot& slot : draft_->slots) {
    if (!slot.arrays.empty()) return slot.arrays.front().type;
  }
  return element_type_named(text("dtype")).value_or(ElementType::f32);
}

void Request::refuse(std::string_view cause, std::string remedy, ErrorCode code) const {
  throw InputError(code, fmt::format("{}: {}", draft_->definition.name, cause),
                   {.location = draft_->site, .remedy = std::move(remedy)});
}

}  // namespace heddle::ops
