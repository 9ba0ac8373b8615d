// Index arithmetic on constants, so that a kernel that is written for any size loses its spare
// instructions when it is traced for one.

#include <algorithm>

#include "dsl/tracer.hpp"

namespace heddle::detail {
namespace {

using enum Operation;

/// With wrapping; none where the result is unspecified.
std::optional<std::uint64_t> evaluate(Operation operation, std::uint64_t a, std::uint64_t b) {
  const auto left = static_cast<std::int64_t>(a);
  const auto right = static_cast<std::int64_t>(b);
  switch (operation) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return right > 0 ? std::optional<std::uint64_t>(left / right) : std::nullopt;
    case remainder: return right > 0 ? std::optional<std::uint64_t>(left % right) : std::nullopt;
    case min: return std::min(left, right);
    case max: return std::max(left, right);
    default: return std::nullopt;
  }
}

std::optional<bool> compare(Operation operation, std::int64_t a, std::int64_t b) {
  switch (operation) {
    case equal: return a == b;
    case not_equal: return a != b;
    case less: return a < b;
    case less_equal: return a <= b;
    case greater: return a > b;
    case greater_equal: return a >= b;
    default: return std::nullopt;
  }
}

bool is(Value value, std::uint64_t number) {
  return value.is_constant() && value.payload == number;
}

}  // namespace

std::optional<Value> fold(Tracer& tracer, Operation operation, const std::vector<Value>& operands) {
  if (operands.size() != 2 || operands[0].type != ptx::Type::s64) return std::nullopt;
  const Value a = operands[0];
  const Value b = operands[1];
  if (a.is_constant() && b.is_constant()) {
    if (const auto bits = evaluate(operation, a.payload, b.payload)) return Value{a.type, 0, *bits};
    const auto truth = compare(operation, static_cast<std::int64_t>(a.payload),
                               static_cast<std::int64_t>(b.payload));
    return truth ? std::optional(constant(*truth)) : std::nullopt;
  }
  if (tracer.is_variable(a) || tracer.is_variable(b)) return std::nullopt;
  if ((operation == multiply && (is(a, 0) || is(b, 0))) || (operation == remainder && is(b, 1)))
    return Value{a.type};
  if ((operation == add || operation == subtract) && is(b, 0)) return a;
  if ((operation == multiply || operation == divide) && is(b, 1)) return a;
  if ((operation == add && is(a, 0)) || (operation == multiply && is(a, 1))) return b;
  return std::nullopt;
}

}  // namespace heddle::detail
