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

Value convert(Type type, const Source& source, Rounding rounding) {
  // The result may share the source's register, which therefore must not be a variable's.
  const Value value = snapshot(source);
  Tracer& tracer = Tracer::at(source.site);
  if (type == value.type) return value;
  if (type == Type::pred) return to_predicate(tracer, value);
  if (value.type == Type::pred) return from_predicate(tracer, type, value);
  if (!is_floating(type) && !is_floating(value.type)) return resize(tracer, type, value);

  const bool exact = type == Type::f64 && value.type == Type::f32;
  const std::string stem =
      exact ? "cvt" : fmt::format("cvt.{}{}", name_of(rounding), is_floating(type) ? "" : "i");
  return tracer.compute(type, typed(typed(stem, type), promoted(value.type)), {value});
}

Value reinterpret(Type type, const Source& source) {
  const Value value = snapshot(source);
  Tracer& tracer = Tracer::at(source.site);
  if (type == value.type) return value;
  if (!is_floating(type) && !is_floating(value.type)) return resize(tracer, type, value);
  const ptx::Register from = tracer.in_register(value);
  const Value result = tracer.make_value(type);
  const Type bits = ptx::type_of(ptx::TypeKind::bits, ptx::bits_of(type));
  tracer.emit(typed("mov", bits), {tracer.in_register(result), from});
  return result;
}

}  // namespace heddle::detail
