// Arithmetic on f16 and bf16, alone or in pairs, with no instruction newer than sm_80.

#include "dsl/tracer.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

bool is_brain(Type type) { return type == Type::bf16 || type == Type::bf16x2; }

/// A constant with `bits` in each of its halves.
Value each(Type type, std::uint64_t bits) {
  return {type, 0, is_pair(type) ? bits * 0x1'0001 : bits};
}

Value pack(Tracer& tracer, Value low, Value high) {
  return join(tracer, is_brain(low.type) ? Type::bf16x2 : Type::f16x2, low, high);
}

std::array<Value, 2> unpack(Tracer& tracer, Value pair) {
  return split(tracer, is_brain(pair.type) ? Type::bf16 : Type::f16, pair);
}

/// Below sm_90, bf16 has `fma` but no sum or product.
std::optional<Value> as_fused(Tracer& tracer, Operation operation, Value a, Value b) {
  constexpr std::uint64_t one = 0x3f80;
  constexpr std::uint64_t sign = 0x8000;
  const auto fused = [&](const std::vector<Value>& operands) {
    return tracer.compute(a.type, typed("fma.rn", a.type), operands);
  };
  switch (operation) {
    case Operation::add: return fused({a, each(a.type, one), b});
    case Operation::subtract: return fused({b, each(a.type, sign | one), a});
    case Operation::multiply: return fused({a, b, each(a.type, sign)});
    default: return std::nullopt;
  }
}

/// f32 has more than twice the precision, so a quotient or a root is none the worse for being
/// rounded twice.
Value by_way_of_f32(Tracer& tracer, Operation operation, std::vector<Value> operands) {
  const Type type = operands.front().type;
  for (Value& operand : operands) operand = convert(tracer, Type::f32, operand);
  const Value result = operate(tracer, operation, std::move(operands));
  return result.type == Type::pred ? result : convert(tracer, type, result);
}

Value half_by_half(Tracer& tracer, Operation operation, const std::vector<Value>& operands) {
  std::vector<Value> lows;
  std::vector<Value> highs;
  for (const Value pair : operands) {
    const auto [low, high] = unpack(tracer, pair);
    lows.push_back(low);
    highs.push_back(high);
  }
  const Value low = operate(tracer, operation, std::move(lows));
  return pack(tracer, low, operate(tracer, operation, std::move(highs)));
}

}  // namespace

std::optional<Value> emulate_short_floats(Tracer& tracer, Operation operation,
                                          const std::vector<Value>& operands) {
  using enum Operation;
  const Value last = operands.back();
  const Type type = last.type;
  const auto on_bits = [&](std::string_view stem, const std::vector<Value>& in) {
    return tracer.compute(type, typed(stem, moved_type(type)), in);
  };
  switch (operation) {
    case select: return on_bits("selp", {operands[1], last, operands[0]});
    case negate: return on_bits("xor", {last, each(type, 0x8000)});
    case abs: return on_bits("and", {last, each(type, 0x7fff)});
    case fma: return std::nullopt;
    case add:
    case subtract:
    case multiply:
      return is_brain(type) ? as_fused(tracer, operation, operands[0], last) : std::nullopt;
    case min:
    case max:  // For f16 these would raise the target from sm_53 to sm_80.
      if (is_brain(type)) return std::nullopt;
      break;
    default: break;
  }
  return is_pair(type) ? half_by_half(tracer, operation, operands)
                       : by_way_of_f32(tracer, operation, operands);
}

Value pack_pair(const Source& low, const Source& high) {
  Tracer& tracer = Tracer::at(low.site);
  const Value first = read(tracer, low);
  return pack(tracer, first, read(tracer, high));
}

std::array<Value, 2> unpack_pair(const Source& pair) {
  Tracer& tracer = Tracer::at(pair.site);
  return unpack(tracer, read(tracer, pair));
}

}  // namespace heddle::detail
