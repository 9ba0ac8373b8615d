// From what the caller gave to the slots of a draft.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ops/arrays.hpp"
#include "ops/draft.hpp"
#include "ops/nearest.hpp"

namespace heddle::ops {
namespace {

using detail::PlanDraft;
using detail::Slot;
using Kind = Parameter::Kind;

std::string_view wanted_by(Kind kind) {
  switch (kind) {
    case Kind::inputs: return "views";
    case Kind::number: return "a number";
    case Kind::integer: return "an integer";
    case Kind::integers: return "integers";
    case Kind::flag: return "0 or 1";
    case Kind::text: return "a text";
    case Kind::function: return "a function";
    case Kind::dimension: return "a size from 0 up";
    default: return "a view";
  }
}

std::string describe(const Value& value) {
  const Value::Held& held = value.held();
  if (const auto* integer = std::get_if<std::int64_t>(&held)) return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&held)) return fmt::format("{:#}", *number);
  if (const auto* text = std::get_if<std::string>(&held)) return fmt::format("'{}'", *text);
  if (const auto* integers = std::get_if<Value::Integers>(&held)) return to_string(*integers);
  if (std::holds_alternative<AnyView>(held)) return "a view";
  return std::holds_alternative<Function>(held) ? "a function" : "views";
}

/// `value` as its parameter holds it; none if it is of another kind.
std::optional<Value> coerce(Kind kind, const Value& value) {
  const Value::Held& held = value.held();
  const auto* integer = std::get_if<std::int64_t>(&held);
  bool fits = false;
  switch (kind) {
    case Kind::number:
      if (integer != nullptr) return static_cast<double>(*integer);
      fits = std::holds_alternative<double>(held);
      break;
    case Kind::integers:
      if (integer != nullptr) return Value::Integers{*integer};
      fits = std::holds_alternative<Value::Integers>(held);
      break;
    case Kind::integer: fits = integer != nullptr; break;
    case Kind::flag: fits = integer != nullptr && (*integer == 0 || *integer == 1); break;
    case Kind::dimension: fits = integer != nullptr && *integer >= 0; break;
    case Kind::text: fits = std::holds_alternative<std::string>(held); break;
    case Kind::function: {
      const auto* function = std::get_if<Function>(&held);
      fits = function != nullptr && function->body;
      break;
    }
    default: break;
  }
  return fits ? std::optional(value) : std::nullopt;
}

/// The views of an array's binding; none if it is of another kind.
std::optional<std::span<const AnyView>> views_of(Kind kind, const Value& value) {
  if (const auto* view = std::get_if<AnyView>(&value.held())) return std::span(view, 1);
  const auto* views = std::get_if<Value::Views>(&value.held());
  if (views == nullptr || kind != Kind::inputs) return std::nullopt;
  return *views;
}

Array take_view(PlanDraft& draft, std::string name, const AnyView& view) {
  if (draft.device != nullptr && view.device() != *draft.device) {
    Request(draft).refuse(fmt::format("'{}' is on {}, but the work is for {}", name,
                                      view.device().info().id, draft.info.id),
                          "Copy it there.");
  }
  Array array;
  array.type = view.type();
  array.shape.assign(view.shape().begin(), view.shape().end());
  array.strides.assign(view.strides().begin(), view.strides().end());
  array.name = std::move(name);

  array.memory_alignment = std::size_t{1} << std::countr_zero(view.address() | best_alignment);
  // Arguments with one span share their memory, which is how a plan knows that it works in place.
  AnyView row = view.enclosing_row();
  const auto is_same = [&](const detail::PlanMemory& other) {
    return other.row && other.type == row.type() && other.row->size() == row.size() &&
           other.row->address() == row.address();
  };
  array.memory = std::ranges::find_if(draft.memories, is_same) - draft.memories.begin();
  if (array.memory == draft.memories.size())
    draft.memories.push_back({std::move(row), view.type()});
  return array;
}

void check_type_name(const Request& request, const std::string& name) {
  if (element_type_named(name)) return;
  std::vector<std::string> names;
  names.reserve(static_cast<int>(ElementType::f64) + 1);
  for (int type = 0; type <= static_cast<int>(ElementType::f64); ++type)
    names.emplace_back(name_of(static_cast<ElementType>(type)));
  request.refuse(fmt::format("there is no type '{}'", name), suggest(name, names));
}

void take_binding(PlanDraft& draft, const Parameter& parameter, Slot& slot, const Value& given,
                  bool is_fixed) {
  const Request request(draft);
  const auto refuse_kind = [&] {
    request.refuse(fmt::format("'{}' takes {}, but was given {}", parameter.name,
                               wanted_by(parameter.kind), describe(given)));
  };
  if (is_array(parameter.kind)) {
    if (is_fixed) {
      request.refuse(
          fmt::format("the array '{}' cannot be part of a specialisation", parameter.name),
          "Give its dimensions.");
    }
    const auto views = views_of(parameter.kind, given);
    if (!views) return refuse_kind();
    for (const AnyView& view : *views) {
      slot.arrays.push_back(take_view(
          draft,
          parameter.kind == Kind::inputs ? fmt::format("{}[{}]", parameter.name, slot.arrays.size())
                                         : parameter.name,
          view));
    }
    slot.has_arrays = true;
    return;
  }
  std::optional<Value> value = coerce(parameter.kind, given);
  if (!value) return refuse_kind();
  if (parameter.name == "dtype") check_type_name(request, std::get<std::string>(value->held()));
  if (!slot.value) {
    slot.value = std::move(value);
    slot.is_fixed = is_fixed;
  } else if (parameter.kind == Kind::function || describe(*slot.value) != describe(*value)) {
    request.refuse(fmt::format("it is specialised for {} = {}, but was given {}", parameter.name,
                               describe(*slot.value), describe(*value)));
  }
}

}  // namespace

bool is_array(Kind kind) {
  return kind == Kind::input || kind == Kind::inputs || kind == Kind::output ||
         kind == Kind::update;
}

std::size_t parameter_index(const Definition& definition, std::string_view name, CallSite site) {
  // A plan asks dozens of times, and the first letter spares most calls of `memcmp`.
  const auto found = std::ranges::find_if(definition.parameters, [&](const Parameter& one) {
    return one.name.size() == name.size() && (name.empty() || one.name[0] == name[0]) &&
           one.name == name;
  });
  if (found != definition.parameters.end()) return found - definition.parameters.begin();
  std::vector<std::string> names(definition.parameters.size());
  std::ranges::transform(definition.parameters, names.begin(), &Parameter::name);
  throw InputError(ErrorCode::invalid_argument,
                   fmt::format("{}: it has no parameter '{}'", definition.name, name),
                   {.location = site, .remedy = suggest(name, names)});
}

std::size_t output_index(const Definition& definition) {
  const auto is_written = [](Kind kind) { return kind == Kind::output || kind == Kind::update; };
  return std::ranges::find_if(definition.parameters, is_written, &Parameter::kind) -
         definition.parameters.begin();
}

void take_bindings(PlanDraft& draft, const Bindings& bindings, bool are_fixed) {
  const std::vector<Parameter>& parameters = draft.definition.parameters;
  draft.slots.resize(parameters.size());
  if (bindings.empty()) return;
  if (!are_fixed) draft.memories.reserve(4);
  std::vector<bool> is_given(parameters.size());
  for (const auto& [name, value] : bindings) {
    const std::size_t index = parameter_index(draft.definition, name, draft.site);
    if (is_given[index]) Request(draft).refuse(fmt::format("'{}' was given twice", name));
    is_given[index] = true;
    take_binding(draft, parameters[index], draft.slots[index], value, are_fixed);
  }
}

void check_complete(PlanDraft& draft) {
  const Request request(draft);
  for (const Parameter& parameter : draft.definition.parameters) {
    const bool is_output = parameter.kind == Kind::output || parameter.kind == Kind::update;
    if (is_output || parameter.is_optional || parameter.kind == Kind::dimension) continue;
    if (!request.has(parameter.name)) {
      request.refuse(fmt::format("'{}' is missing: {}", parameter.name, parameter.summary));
    }
  }
  const Slot& dtype = draft.slots[parameter_index(draft.definition, "dtype", draft.site)];
  if (dtype.value && request.text("dtype") != name_of(request.type())) {
    request.refuse(fmt::format("{} dtype = {}, but the arrays are of {}",
                               dtype.is_fixed ? "it is specialised for" : "it was given",
                               request.text("dtype"), name_of(request.type())));
  }
}

}  // namespace heddle::ops
