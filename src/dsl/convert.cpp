#include "heddle/dsl/convert.hpp"

#include <fmt/core.h>

#include "base/fail.hpp"
#include "dsl/tracer.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

std::string_view name_of(Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest_even: return "rn";
    case Rounding::toward_zero: return "rz";
    case Rounding::down: return "rm";
    case Rounding::up: return "rp";
  }
  fail_internally("a rounding has no name");
}

Value one_of(Type type) {
  if (type == Type::f32) return constant(1.0f);
  if (type == Type::f64) return constant(1.0);
  if (type == Type::f16) return constant(Half(1));
  if (type == Type::bf16) return constant(BFloat16(1));
  return {type, 0, 1};
}

Value from_predicate(Tracer& tracer, Type type, Value predicate) {
  return operate(tracer, Operation::select, {predicate, one_of(type), Value{type}});
}

/// Whether every value of `from` is one of `to`.
bool contains(Type to, Type from) {
  if (is_signed(to) == is_signed(from)) return ptx::bits_of(to) >= ptx::bits_of(from);
  return is_signed(to) && ptx::bits_of(to) > ptx::bits_of(from);
}

/// An f16 or a bf16 as an f32.
Value widen(Tracer& tracer, Value value) {
  if (value.type == Type::f16) return tracer.compute(Type::f32, "cvt.f32.f16", {value});
  const Value bits = reinterpret(tracer, Type::u16, value);
  return reinterpret(tracer, Type::f32, tracer.compute(Type::u32, "shl.b32", {bits, constant(16)}));
}

/// A number as an f32 whose last bit is set if any were lost, so that rounding it again is right.
Value round_to_odd(Tracer& tracer, Value value) {
  if (value.type == Type::f32 || ptx::bits_of(value.type) < 32) {
    return convert(tracer, Type::f32, value);
  }
  const Value cut = convert(tracer, Type::f32, value, Rounding::toward_zero);
  const Value back = convert(tracer, value.type, cut, Rounding::toward_zero);
  const Value lost = to_byte(tracer, operate(tracer, Operation::not_equal, {back, value}));
  return tracer.compute(Type::f32, "or.b32", {cut, lost});
}

/// Below sm_90, an f32 is all that converts to bf16, and neither up nor down.
Value to_bfloat16(Tracer& tracer, Value single, Rounding rounding) {
  const bool is_nearest = rounding == Rounding::nearest_even;
  const Value rounded =
      tracer.compute(Type::bf16, is_nearest ? "cvt.rn.bf16.f32" : "cvt.rz.bf16.f32", {single});
  if (is_nearest || rounding == Rounding::toward_zero) return rounded;
  const Operation beyond = rounding == Rounding::up ? Operation::greater : Operation::less;
  const Value fell_short = operate(tracer, beyond, {single, widen(tracer, rounded)});
  const Value next = tracer.compute(Type::bf16, "add.u16", {rounded, constant(1)});
  return operate(tracer, Operation::select, {fell_short, next, rounded});
}

}  // namespace

Value to_byte(Tracer& tracer, Value predicate) {
  return from_predicate(tracer, Type::u8, predicate);
}

Value to_predicate(Tracer& tracer, Value number) {
  return operate(tracer, Operation::not_equal, {number, Value{number.type}});
}

Value resize(Tracer& tracer, Type type, Value value) {
  const Type from = promoted(value.type);
  const int bits = ptx::bits_of(type);
  if (value.is_constant()) {
    const std::uint64_t top = value.payload << (64 - bits);
    const auto extended = static_cast<std::uint64_t>(static_cast<std::int64_t>(top) >> (64 - bits));
    return {type, 0, is_signed(type) ? extended : top >> (64 - bits)};
  }
  const bool same_register = ptx::bits_of(promoted(type)) == ptx::bits_of(from);
  if (same_register && (bits >= 32 || contains(type, value.type))) {
    return {type, value.kernel, value.payload};
  }
  // A narrow source type takes the low bits of the register, and extends them.
  const Type source = bits < 32 ? type : from;
  return tracer.compute_once(type, typed(typed("cvt", promoted(type)), source), {value});
}

Value convert(Tracer& tracer, Type type, Value value, Rounding rounding) {
  if (type == value.type) return value;
  if (is_short_float(value.type)) return convert(tracer, type, widen(tracer, value), rounding);
  if (type == Type::pred) return to_predicate(tracer, value);
  if (value.type == Type::pred) return from_predicate(tracer, type, value);
  if (!is_floating(type) && !is_floating(value.type)) return resize(tracer, type, value);
  if (type == Type::bf16) return to_bfloat16(tracer, round_to_odd(tracer, value), rounding);

  const bool exact = type == Type::f64 && value.type == Type::f32;
  const std::string stem =
      exact ? "cvt" : fmt::format("cvt.{}{}", name_of(rounding), is_floating(type) ? "" : "i");
  return tracer.compute(type, typed(typed(stem, type), promoted(value.type)), {value});
}

Value reinterpret(Tracer& tracer, Type type, Value value) {
  if (type == value.type) return value;
  if (!is_floating(type) && !is_floating(value.type)) return resize(tracer, type, value);
  // An integer of 16 bits is in a register of 32.
  std::string form = typed("mov", bits_type(type));
  if (promoted(type) != type) form = typed(typed("cvt", promoted(type)), type);
  if (promoted(value.type) != value.type) form = "cvt.u16.u32";
  const ptx::Register from = tracer.in_register(value);
  const Value result = tracer.make_value(type);
  tracer.emit(form, {tracer.in_register(result), from});
  return result;
}

std::array<Value, 2> split(Tracer& tracer, Type type, Value whole) {
  const ptx::Register from = tracer.in_register(whole);
  const std::array parts{tracer.make_value(type), tracer.make_value(type)};
  const ptx::Group halves{.elements = {tracer.in_register(parts[0]), tracer.in_register(parts[1])}};
  tracer.emit(typed("mov", bits_type(whole.type)), {halves, from});
  return parts;
}

Value join(Tracer& tracer, Type type, Value low, Value high) {
  const ptx::Register first = tracer.in_register(low);
  const ptx::Register second = tracer.in_register(high);
  const Value whole = tracer.make_value(type);
  tracer.emit(typed("mov", bits_type(type)),
              {tracer.in_register(whole), ptx::Group{.elements = {first, second}}});
  return whole;
}

// The result may share the source's register, which therefore must not be a variable's.

Value convert(Type type, const Source& source, Rounding rounding) {
  return convert(Tracer::at(source.site), type, snapshot(source), rounding);
}

Value reinterpret(Type type, const Source& source) {
  return reinterpret(Tracer::at(source.site), type, snapshot(source));
}

}  // namespace heddle::detail
