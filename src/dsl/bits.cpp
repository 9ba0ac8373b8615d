#include "heddle/dsl/bits.hpp"

#include "base/fail.hpp"
#include "dsl/tracer.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Type;

Value rotate(Tracer& tracer, bool left, Value value, Value any_count) {
  const Value count = resize(tracer, Type::u32, any_count);
  if (ptx::bits_of(value.type) == 32) {
    return tracer.compute(value.type, left ? "shf.l.wrap.b32" : "shf.r.wrap.b32",
                          {value, value, count});
  }
  const Value forward = operate(tracer, Operation::bit_and, {count, constant(63u)});
  const Value back = operate(tracer, Operation::subtract, {constant(64u), forward});
  const Value upper = tracer.compute(value.type, "shl.b64", {value, left ? forward : back});
  const Value lower = tracer.compute(value.type, "shr.b64", {value, left ? back : forward});
  return operate(tracer, Operation::bit_or, {upper, lower});
}

void check_field(const Tracer& tracer, Value first, Value length) {
  for (const Value number : {first, length}) {
    tracer.check_range(number, 0, 255, "a bit field's start or length");
  }
}

}  // namespace

Value operate(BitOperation operation, std::initializer_list<Source> operands) {
  Tracer& tracer = Tracer::at(operands.begin()->site);
  const std::vector<Value> in = read(tracer, operands);
  const Type type = in[0].type;
  const Type bits = bits_type(type);
  switch (operation) {
    case BitOperation::popcount: return tracer.compute(Type::s32, typed("popc", bits), in);
    case BitOperation::countl_zero: return tracer.compute(Type::s32, typed("clz", bits), in);
    case BitOperation::countr_zero:
      return tracer.compute(Type::s32, typed("clz", bits),
                            {tracer.compute(type, typed("brev", bits), in)});
    case BitOperation::reverse: return tracer.compute(type, typed("brev", bits), in);
    case BitOperation::rotl: return rotate(tracer, true, in[0], in[1]);
    case BitOperation::rotr: return rotate(tracer, false, in[0], in[1]);
    case BitOperation::extract:
      check_field(tracer, in[1], in[2]);
      return tracer.compute(type, typed("bfe", type), in);
    case BitOperation::insert:
      check_field(tracer, in[1], in[2]);
      return tracer.compute(type, typed("bfi", bits), {in[3], in[0], in[1], in[2]});
    case BitOperation::multiply_high: return tracer.compute(type, typed("mul.hi", type), in);
  }
  fail_internally("a bit operation has no instruction");
}

}  // namespace detail

Val<unsigned> permute_bytes(detail::In<unsigned> a, detail::In<unsigned> b,
                            detail::In<unsigned> selector) {
  auto& tracer = detail::Tracer::at(a.site);
  return Val<unsigned>(tracer.compute(ptx::Type::u32, "prmt.b32", read(tracer, {a, b, selector})));
}

}  // namespace heddle
