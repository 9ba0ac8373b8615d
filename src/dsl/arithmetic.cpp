// The instructions behind each operator and mathematical function.

#include <numbers>
#include <utility>

#include "base/fail.hpp"
#include "dsl/tracer.hpp"
#include "heddle/dsl/math.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;
using ptx::TypeKind;

/// How an operation is written, before its type.
struct Spelling {
  std::string_view integer;
  std::string_view floating;
  enum Flag : std::uint8_t {
    wraps = 1,       ///< a narrow integer's result may leave its range
    untyped = 2,     ///< takes `.b32` in place of `.s32` or `.u32`
    as_signed = 4,   ///< takes `.s32` in place of `.u32`
    compares = 8,    ///< gives a predicate
    two_types = 16,  ///< names the type twice
  };
  int flags = 0;
};

// An explicit `.rn` keeps ptxas from fusing a product with a sum.
Spelling spelling_of(Operation operation) {
  using enum Spelling::Flag;
  switch (operation) {
    case Operation::add: return {"add", "add.rn", wraps};
    case Operation::subtract: return {"sub", "sub.rn", wraps};
    case Operation::multiply: return {"mul.lo", "mul.rn", wraps};
    case Operation::divide: return {"div", "div.rn", wraps};
    case Operation::remainder: return {"rem", ""};
    case Operation::negate: return {"neg", "neg", wraps | as_signed};
    case Operation::abs: return {"abs", "abs", wraps};
    case Operation::min: return {"min", "min"};
    case Operation::max: return {"max", "max"};
    case Operation::bit_and: return {"and", "", untyped};
    case Operation::bit_or: return {"or", "", untyped};
    case Operation::bit_xor: return {"xor", "", untyped};
    case Operation::bit_not: return {"not", "", untyped | wraps};
    case Operation::shift_left: return {"shl", "", untyped | wraps};
    case Operation::shift_right: return {"shr", ""};
    case Operation::equal: return {"setp.eq", "setp.eq", compares};
    case Operation::not_equal: return {"setp.ne", "setp.neu", compares};
    case Operation::less: return {"setp.lt", "setp.lt", compares};
    case Operation::less_equal: return {"setp.le", "setp.le", compares};
    case Operation::greater: return {"setp.gt", "setp.gt", compares};
    case Operation::greater_equal: return {"setp.ge", "setp.ge", compares};
    case Operation::select: return {"selp", "selp"};
    case Operation::fma: return {"", "fma.rn"};
    case Operation::sqrt: return {"", "sqrt.rn"};
    case Operation::floor: return {"", "cvt.rmi", two_types};
    case Operation::ceil: return {"", "cvt.rpi", two_types};
    case Operation::trunc: return {"", "cvt.rzi", two_types};
    case Operation::rint: return {"", "cvt.rni", two_types};
    case Operation::copysign: return {"", "copysign"};
    case Operation::fast_divide: return {"", "div.approx"};
    case Operation::fast_rcp: return {"", "rcp.approx"};
    case Operation::fast_sqrt: return {"", "sqrt.approx"};
    case Operation::fast_rsqrt: return {"", "rsqrt.approx"};
    case Operation::fast_exp2: return {"", "ex2.approx"};
    case Operation::fast_log2: return {"", "lg2.approx"};
    case Operation::fast_sin: return {"", "sin.approx"};
    case Operation::fast_cos: return {"", "cos.approx"};
    case Operation::fast_tanh: return {"", "tanh.approx"};
    default: fail_internally("an operation has no spelling");
  }
}

/// PTX takes a 32-bit count, and shifts everything out for one above the width.
Value shift_count(Tracer& tracer, Value count) {
  constexpr std::uint64_t widest = 64;
  if (count.is_constant()) return constant(static_cast<unsigned>(std::min(count.payload, widest)));
  if (ptx::bits_of(count.type) < 64) return count;
  return resize(tracer, Type::u32, tracer.compute(Type::u64, "min.u64", {count, constant(widest)}));
}

/// What PTX's `setp` and `selp` cannot do for predicates.
std::optional<Value> operate_on_predicates(Tracer& tracer, Operation operation,
                                           const std::vector<Value>& operands) {
  using enum Operation;
  switch (operation) {
    case not_equal: return operate(tracer, bit_xor, operands);
    case equal: return operate(tracer, bit_not, {operate(tracer, bit_xor, operands)});
    case select: {
      const Value differ = operate(tracer, bit_xor, {operands[1], operands[2]});
      const Value flip = operate(tracer, bit_and, {operands[0], differ});
      return operate(tracer, bit_xor, {operands[2], flip});
    }
    default: return std::nullopt;
  }
}

/// Puts the operands as the instruction takes them.
void arrange(Tracer& tracer, Operation operation, std::vector<Value>& operands) {
  switch (operation) {
    case Operation::shift_left:
    case Operation::shift_right: operands[1] = shift_count(tracer, operands[1]); break;
    case Operation::select: operands = {operands[1], operands[2], operands[0]}; break;
    case Operation::copysign: std::swap(operands[0], operands[1]); break;
    case Operation::divide:
    case Operation::remainder:
      if (!is_floating(operands[1].type) && operands[1].is_constant() && operands[1].payload == 0) {
        tracer.refuse("an integer is divided by zero");
      }
      break;
    default: break;
  }
}

}  // namespace

std::string form_of(Operation operation, Type type) {
  const Spelling spelling = spelling_of(operation);
  if (is_floating(type)) {
    const std::string form = typed(spelling.floating, type);
    return (spelling.flags & Spelling::two_types) != 0 ? typed(form, type) : form;
  }
  if (type == Type::pred) return typed(spelling.integer, type);
  TypeKind kind = ptx::kind_of(type);
  if ((spelling.flags & Spelling::untyped) != 0) kind = TypeKind::bits;
  if ((spelling.flags & Spelling::as_signed) != 0) kind = TypeKind::signed_integer;
  return typed(spelling.integer, ptx::type_of(kind, ptx::bits_of(promoted(type))));
}

Value operate(Tracer& tracer, Operation operation, std::vector<Value> operands) {
  const Type type = operands[operation == Operation::select ? 1 : 0].type;
  if (type == Type::pred) {
    if (const auto result = operate_on_predicates(tracer, operation, operands)) return *result;
  }
  if (is_short_float(type)) {
    if (const auto result = emulate_short_floats(tracer, operation, operands)) return *result;
  }
  if (operation >= Operation::exp && operation <= Operation::pow) {
    return elementary(tracer, operation, operands);
  }
  if (const auto result = fold(tracer, operation, operands)) return *result;
  arrange(tracer, operation, operands);
  const Spelling spelling = spelling_of(operation);
  const std::string form = form_of(operation, type);
  if ((spelling.flags & Spelling::compares) != 0) return tracer.compute(Type::pred, form, operands);
  if ((spelling.flags & Spelling::wraps) != 0 && promoted(type) != type) {
    return resize(tracer, type, tracer.compute(promoted(type), form, operands));
  }
  return tracer.compute(type, form, operands);
}

Value operate(Operation operation, std::initializer_list<Source> operands) {
  Tracer& tracer = Tracer::at(operands.begin()->site);
  return operate(tracer, operation, read(tracer, operands));
}

}  // namespace heddle::detail

namespace heddle::fast {
namespace {

using detail::Operation;
using Float = detail::In<float>;

Val<float> approximate(Operation operation, const Float& a) {
  return Val<float>(operate(operation, {a}));
}

Val<float> times(const Float& a, float factor) {
  return Val<float>(operate(Operation::multiply, {a, Float(factor, a.site)}));
}

}  // namespace

Val<float> divide(Float a, Float b) { return Val<float>(operate(Operation::fast_divide, {a, b})); }
Val<float> rcp(Float a) { return approximate(Operation::fast_rcp, a); }
Val<float> sqrt(Float a) { return approximate(Operation::fast_sqrt, a); }
Val<float> rsqrt(Float a) { return approximate(Operation::fast_rsqrt, a); }
Val<float> exp2(Float a) { return approximate(Operation::fast_exp2, a); }
Val<float> exp(Float a) { return exp2({times(a, std::numbers::log2e_v<float>), a.site}); }
Val<float> log2(Float a) { return approximate(Operation::fast_log2, a); }
Val<float> log(Float a) { return times({log2(a), a.site}, std::numbers::ln2_v<float>); }
Val<float> sin(Float a) { return approximate(Operation::fast_sin, a); }
Val<float> cos(Float a) { return approximate(Operation::fast_cos, a); }
Val<float> tanh(Float a) { return approximate(Operation::fast_tanh, a); }

}  // namespace heddle::fast
