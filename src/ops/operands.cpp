#include "heddle/ops/operands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "heddle/error.hpp"

namespace heddle::ops {
namespace {

[[noreturn]] void refuse(std::string_view name, std::string_view wanted) {
  throw InputError(
      ErrorCode::invalid_kernel,
      fmt::format("a kernel asks for '{}' as {}, which its launch does not give", name, wanted));
}

template <class T, class Variant>
const T& expect(const Variant& held, std::string_view name, std::string_view wanted) {
  const T* value = std::get_if<T>(&held);
  if (value == nullptr) refuse(name, wanted);
  return *value;
}

AnyVal trace_number(const std::string& name, const Number& number) {
  const bool is_double = number.type == ElementType::f64;
  if (!number.is_fixed) return next_number(name, is_double ? ElementType::f64 : ElementType::f32);
  if (is_double) return Val<double>(number.value);
  return Val<float>(static_cast<float>(number.value));
}

}  // namespace

Operands::Operands(std::span<const Operand> operands, Dim3 block)
    : operands_(operands), block_(block), traced_(operands.size()) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& [name, value] = operands[i];
    if (const auto* array = std::get_if<Array>(&value)) {
      traced_[i] = next_pointer(name, array->type);
    } else if (const auto* number = std::get_if<Number>(&value)) {
      traced_[i] = trace_number(name, *number);
    } else if (const auto* size = std::get_if<Size>(&value)) {
      traced_[i] = size->is_fixed() ? AnyVal(Val<std::int64_t>(size->value()))
                                    : next_number(name, ElementType::i64);
    }
  }
}

bool Operands::has(std::string_view name) const {
  return std::ranges::find(operands_, name, &Operand::name) != operands_.end();
}

std::size_t Operands::index_of(std::string_view name) const {
  if (!has(name)) refuse(name, "an operand");
  return std::ranges::find(operands_, name, &Operand::name) - operands_.begin();
}

AnyPtr Operands::array(std::string_view name) const {
  return expect<AnyPtr>(traced_[index_of(name)], name, "an array");
}

AnyVal Operands::any_number(std::string_view name) const {
  return expect<AnyVal>(traced_[index_of(name)], name, "a number");
}

Val<std::int64_t> Operands::size(std::string_view name) const {
  expect<Size>(operands_[index_of(name)].value, name, "a size");
  return number<std::int64_t>(name);
}

const Function& Operands::function(std::string_view name) const {
  return expect<Function>(operands_[index_of(name)].value, name, "a function");
}

std::optional<std::int64_t> Operands::known_size(std::string_view name) const {
  const Size& size = expect<Size>(operands_[index_of(name)].value, name, "a size");
  return size.is_fixed() ? std::optional(size.value()) : std::nullopt;
}

std::optional<double> Operands::known_number(std::string_view name) const {
  const auto& number = expect<Number>(operands_[index_of(name)].value, name, "a number");
  return number.is_fixed ? std::optional(number.value) : std::nullopt;
}

int Operands::constant(std::string_view name) const {
  const std::optional<std::int64_t> value = known_size(name);
  if (!value || !std::in_range<int>(*value)) refuse(name, "a fixed int");
  return static_cast<int>(*value);
}

}  // namespace heddle::ops
