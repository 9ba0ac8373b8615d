#include "cli/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "cli/numbers.hpp"
#include "cli/status.hpp"

namespace heddle::cli {
namespace {

using ops::Parameter;
using Kind = Parameter::Kind;

bool is_array(const Parameter& parameter) {
  return parameter.kind == Kind::input || parameter.kind == Kind::update;
}

/// A function, or the arrays that one takes.
bool needs_cpp(const Parameter& parameter) {
  return parameter.kind == Kind::function || parameter.kind == Kind::inputs;
}

bool is_required(const Parameter& parameter) {
  return !parameter.is_optional && !parameter.fallback && parameter.kind != Kind::dimension;
}

bool needs_function(const ops::Operation& operation) {
  return std::ranges::any_of(operation.parameters(), [](const Parameter& parameter) {
    return parameter.kind == Kind::function && is_required(parameter);
  });
}

template <class T>
T parse(std::string_view text, const std::string& key) {
  T number;
  std::memcpy(&number, parse_scalar(text, element_type_of<T>, key).data(), sizeof number);
  return number;
}

ops::Value parse_value(const Parameter& parameter, std::string_view text) {
  if (parameter.kind == Kind::text) return std::string(text);
  if (parameter.kind == Kind::number) return parse<double>(text, parameter.name);
  if (parameter.kind != Kind::integers) return parse<std::int64_t>(text, parameter.name);
  ops::Value::Integers integers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view part = text.substr(start, text.find(',', start) - start);
    integers.push_back(parse<std::int64_t>(part, parameter.name));
    start += part.size() + 1;
  }
  return integers;
}

bool is_listed(const Parameter& parameter, KeyUse use) {
  if (parameter.kind == Kind::output || needs_cpp(parameter)) return false;
  return use == KeyUse::with_arrays ? parameter.kind != Kind::dimension : !is_array(parameter);
}

/// `a b [alpha beta]`
std::string short_keys(const ops::Operation& operation, KeyUse use) {
  std::vector<std::string> plain, optional;
  for (const Parameter& parameter : operation.parameters()) {
    if (!is_listed(parameter, use) || parameter.name == "dtype" || parameter.name == "variant") {
      continue;
    }
    const bool is_plain = parameter.kind == Kind::update
                              ? reads_its_result(operation, {})
                              : is_required(parameter) || parameter.kind == Kind::dimension;
    (is_plain ? plain : optional).push_back(parameter.name);
  }
  if (!optional.empty()) plain.push_back(fmt::format("[{}]", fmt::join(optional, " ")));
  return fmt::format("{}", fmt::join(plain, " "));
}

std::string fallback_text(const Parameter& parameter, KeyUse use) {
  if (!parameter.fallback || (parameter.name == "dtype" && use == KeyUse::with_arrays)) return "";
  const ops::Value::Held& held = parameter.fallback->held();
  std::string text;
  if (const auto* integer = std::get_if<std::int64_t>(&held)) text = std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&held)) text = fmt::to_string(*number);
  if (const auto* word = std::get_if<std::string>(&held)) text = *word;
  if (const auto* integers = std::get_if<ops::Value::Integers>(&held)) {
    text = fmt::format("{}", fmt::join(*integers, ","));
  }
  return fmt::format("; {} by default", text);
}

std::string full_keys(const ops::Operation& operation, KeyUse use) {
  std::string text = fmt::format("{}: {}\n", operation.name(), operation.summary());
  for (const Parameter& parameter : operation.parameters()) {
    if (!is_listed(parameter, use)) continue;
    text += fmt::format("  {:<14} {}{}\n", parameter.name + (is_array(parameter) ? "=FILE" : ""),
                        parameter.summary, fallback_text(parameter, use));
  }
  return text;
}

}  // namespace

bool reads_its_result(const ops::Operation& operation, const ops::Bindings& given) {
  const std::vector<Parameter>& parameters = operation.parameters();
  const auto beta = std::ranges::find(parameters, "beta", &Parameter::name);
  if (beta == parameters.end() || beta->kind != Kind::number || !beta->fallback) return true;
  const auto binding = std::ranges::find(given, "beta", &ops::Binding::name);
  return std::get<double>((binding != given.end() ? binding->value : *beta->fallback).held()) != 0;
}

Keys read_keys(const std::string& operation, const std::vector<std::string>& words, KeyUse use) {
  Keys keys{ops::find(operation, nowhere)};
  const auto refuse = [&](std::string_view cause, std::string_view remedy) {
    fail(ErrorCode::invalid_argument, fmt::format("{}: {}", operation, cause),
         {.remedy = std::string(remedy)});
  };
  constexpr std::string_view use_cpp = "Call it from C++.";
  if (needs_function(keys.operation)) refuse("it needs a function", use_cpp);
  const std::string its_keys = fmt::format("Its keys are: {}.", short_keys(keys.operation, use));

  for (const std::string& word : words) {
    const std::size_t sign = word.find('=');
    if (sign == std::string::npos) refuse(fmt::format("'{}' is not KEY=VALUE", word), its_keys);
    const std::string key = word.substr(0, sign), text = word.substr(sign + 1);
    const Parameter& parameter = keys.operation.parameter(key, nowhere);
    if (text.empty()) refuse(fmt::format("'{}' has no value", key), {});
    if (needs_cpp(parameter)) refuse(fmt::format("'{}' cannot be given here", key), use_cpp);
    if (!is_array(parameter) && parameter.kind != Kind::output) {
      keys.values.push_back({key, parse_value(parameter, text)});
    } else if (use == KeyUse::with_sizes) {
      refuse(fmt::format("'{}' is an array, and sizes stand in place of those", key), its_keys);
    } else if (parameter.kind == Kind::output) {
      refuse(fmt::format("'{}' is the result", key), "Name its file with -o.");
    } else {
      keys.arrays.push_back({parameter, text});
    }
  }
  std::ranges::sort(keys.arrays, {}, [&](const ArrayKey& array) {
    return &keys.operation.parameter(array.parameter.name);
  });
  return keys;
}

std::string describe_keys(const std::string& operation, KeyUse use) {
  std::vector<ops::Operation> operations = ops::list();
  std::erase_if(operations, needs_function);
  const auto named = std::ranges::find(operations, operation, &ops::Operation::name);
  if (named != operations.end()) return full_keys(*named, use);

  std::string text = "Each OP and its keys; with an OP, --help says what they mean:\n";
  for (const ops::Operation& each : operations) {
    text += fmt::format("  {:<12} {}\n", each.name(), short_keys(each, use));
  }
  return text + "All take dtype too, and variant.\n";
}

}  // namespace heddle::cli
