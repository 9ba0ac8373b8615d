// Every value here is the text of a float's bits. The device's own arithmetic is used where it
// gives PTX's result, and routines otherwise.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/opencl/expression.hpp"
#include "backend/opencl/routines.hpp"
#include "base/fail.hpp"

namespace heddle::opencl {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;
using Values = std::array<std::string, 3>;

/// On one element.
class FloatExpression {
 public:
  FloatExpression(const ptx::Form& form, Type type, Prelude& prelude)
      : form_(form),
        type_(type),
        format_(host::format_of(type)),
        rounding_(host::rounding_of(form)),
        prelude_(prelude),
        flushes_(type == Type::f32 && !prelude.abilities().f32_denormals) {}

  [[nodiscard]] std::string text(Values in) const {
    for (std::string& value : in) {
      if (!value.empty() && form_.has(Modifier::ftz)) value = routine("flush", {value});
    }
    if (form_.opcode() == Opcode::setp) return compare(in[0], in[1]);
    if (form_.opcode() == Opcode::testp) return classify(in[0]);
    std::string result = unlimited(in);
    if (form_.has(Modifier::sat)) result = routine("saturate", {result});
    if (form_.has(Modifier::relu)) result = routine("rectify", {result});
    return form_.has(Modifier::ftz) ? routine("flush", {result}) : result;
  }

 private:
  [[nodiscard]] std::string routine(std::string_view name,
                                    std::initializer_list<std::string> arguments) const {
    return call(name, type_, arguments, prelude_);
  }
  [[nodiscard]] std::string literal(host::Bits bits) const {
    return fmt::format("{:#x}U{}", bits, type_ == Type::f64 ? "L" : "");
  }
  [[nodiscard]] std::string value_of(const std::string& bits) const {
    return fmt::format("{}{})", type_ == Type::f64 ? "as_double((ulong)" : "as_float(", bits);
  }
  [[nodiscard]] std::string bits(const std::string& number) const {
    return fmt::format("as_{}({})", type_ == Type::f64 ? "ulong" : "uint", number);
  }
  [[nodiscard]] std::string negated(const std::string& a) const {
    return fmt::format("({} ^ {})", a, literal(format_.sign_bit()));
  }
  [[nodiscard]] std::string magnitude(const std::string& a) const {
    return fmt::format("({} & {})", a, literal(format_.canonical_nan()));
  }
  [[nodiscard]] bool is_half() const { return bits_of(type_) == 16; }
  [[nodiscard]] bool has_any(std::initializer_list<Modifier> modifiers) const {
    return std::ranges::any_of(modifiers, [&](Modifier each) { return form_.has(each); });
  }

  [[nodiscard]] std::string compare(const std::string& a, const std::string& b) const {
    using enum Modifier;
    const auto is_unordered = [&] {
      return fmt::format("({} | {})", routine("is_nan", {a}), routine("is_nan", {b}));
    };
    if (has_any({nan, num})) return (form_.has(num) ? "!" : "") + is_unordered();
    // An unordered relation is the opposite of an ordered one.
    const char* negation = has_any({equ, neu, ltu, leu, gtu, geu}) ? "!" : "";
    const std::string_view relation = has_any({eq, neu})   ? "=="
                                      : has_any({ne, equ}) ? "!="
                                      : has_any({lt, geu}) ? "<"
                                      : has_any({le, gtu}) ? "<="
                                      : has_any({gt, leu}) ? ">"
                                                           : ">=";
    if (is_half() || flushes_ || relation == "!=") {
      return fmt::format("{}(!{} & ({} {} {}))", negation, is_unordered(), routine("rank", {a}),
                         relation, routine("rank", {b}));
    }
    return fmt::format("{}({} {} {})", negation, value_of(a), relation, value_of(b));
  }

  [[nodiscard]] std::string classify(const std::string& a) const {
    using enum Modifier;
    const auto is = [&](std::string_view relation) {
      return fmt::format("{} {} {}", magnitude(a), relation, literal(format_.infinity()));
    };
    if (form_.has(subnormal)) return routine("is_subnormal", {a});
    if (form_.has(normal)) return fmt::format("{} && !{}", is("<"), routine("is_subnormal", {a}));
    return is(form_.has(finite)       ? "<"
              : form_.has(infinite)   ? "=="
              : form_.has(notanumber) ? ">"
                                      : "<=");
  }

  [[nodiscard]] std::string unlimited(const Values& in) const {
    const auto& [a, b, c] = in;
    switch (form_.opcode()) {
      case Opcode::neg: return negated(a);
      case Opcode::abs: return magnitude(a);
      case Opcode::copysign:
        return fmt::format("({} | ({} & {}))", magnitude(b), a, literal(format_.sign_bit()));
      case Opcode::min:
      case Opcode::max:
        return routine(form_.has(Modifier::xorsign) ? "extreme_magnitude" : "extreme",
                       {a, b, fmt::to_string(form_.opcode() == Opcode::min),
                        fmt::to_string(form_.has(Modifier::keep_nan))});
      default: return is_half() ? half_arithmetic(in) : arithmetic(in);
    }
  }

  /// An f32 has enough digits that to round twice does no harm, but for `fma`.
  [[nodiscard]] std::string half_arithmetic(Values in) const {
    if (form_.opcode() == Opcode::fma) {
      return type_ == Type::f16 ? routine("fma", {in[0], in[1], in[2]})
                                : routine("soft_fma", {in[0], in[1], in[2], name_of(rounding_)});
    }
    for (std::string& value : in) {
      if (!value.empty()) value = routine("widen", {value});
    }
    return routine("narrow", {FloatExpression(form_, Type::f32, prelude_).arithmetic(in)});
  }

  [[nodiscard]] std::string arithmetic(const Values& in) const {
    const auto& [a, b, c] = in;
    const std::string one = literal(format_.encode(1.0));
    const std::string neutral = literal(rounding_ == RoundingMode::down ? 0 : format_.sign_bit());
    switch (form_.opcode()) {
      case Opcode::add: return multiply_add({a, one, b}, binary(a, '+', b));
      case Opcode::sub: return multiply_add({a, one, negated(b)}, binary(a, '-', b));
      case Opcode::mul: return multiply_add({a, b, neutral}, binary(a, '*', b));
      case Opcode::mad:
      case Opcode::fma:
        return multiply_add(
            in, bits(fmt::format("fma({}, {}, {})", value_of(a), value_of(b), value_of(c))));
      case Opcode::div:
        return form_.has(Modifier::approx) ? call("limit_quotient", {a, b, divide(a, b)}, prelude_)
                                           : divide(a, b);
      case Opcode::rcp: return coarsened(divide(one, coarsened(a)));
      case Opcode::sqrt: return is_exact_enough() ? function("sqrt", a) : emulated("sqrt", {a});
      case Opcode::rsqrt:
        return type_ == Type::f32 ? function("rsqrt", a)
                                  : coarsened(divide(one, function("sqrt", coarsened(a))));
      case Opcode::sin: return function("sin", a);
      case Opcode::cos: return bits(fmt::format("cos({})", value_of(a)));
      case Opcode::lg2: return function("log2", a);
      case Opcode::ex2: return function("exp2", a);
      case Opcode::tanh: return call("limit_tanh", {a, function("tanh", a)}, prelude_);
      default: fail_internally(form_.to_string() + " has no meaning");
    }
  }

  [[nodiscard]] std::string binary(const std::string& a, char sign, const std::string& b) const {
    return bits(fmt::format("{} {} {}", value_of(a), sign, value_of(b)));
  }

  [[nodiscard]] std::string function(std::string_view name, const std::string& a) const {
    const std::string own = bits(fmt::format("{}({})", name, value_of(a)));
    return flushes_ ? call(fmt::format("mend_{}", name), {a, own}, prelude_) : own;
  }

  /// `own` is the same, as the device computes it.
  [[nodiscard]] std::string multiply_add(const Values& in, const std::string& own) const {
    const auto& [a, b, c] = in;
    if (rounding_ == RoundingMode::nearest_even)
      return flushes_ ? call("mend_fma", {a, b, c, own}, prelude_) : own;
    if (type_ == Type::f64 || flushes_ || !prelude_.abilities().f64)
      return routine("soft_fma", {a, b, c, name_of(rounding_)});
    prelude_.define(f64_pragma);
    if (rounding_ == RoundingMode::down)
      return negated(call("directed_fma", {negated(a), b, negated(c), "true"}, prelude_));
    return call("directed_fma", {a, b, c, fmt::to_string(rounding_ == RoundingMode::up)}, prelude_);
  }

  /// Of the device's division and square root.
  [[nodiscard]] bool is_exact_enough() const {
    return rounding_ == RoundingMode::nearest_even &&
           (type_ == Type::f64 || prelude_.abilities().exact_division ||
            form_.has(Modifier::approx));
  }

  /// A division or a root.
  [[nodiscard]] std::string emulated(std::string_view name,
                                     std::initializer_list<std::string> in) const {
    const std::string arguments = fmt::to_string(fmt::join(in, ", "));
    if (rounding_ != RoundingMode::nearest_even || flushes_ || !prelude_.abilities().f64)
      return routine(fmt::format("soft_{}", name), {arguments, name_of(rounding_)});
    prelude_.define(f64_pragma);
    return call(fmt::format("{}_in_f64", name), {arguments}, prelude_);
  }

  [[nodiscard]] std::string divide(const std::string& a, const std::string& b) const {
    if (!is_exact_enough()) return emulated("div", {a, b});
    return flushes_ ? call("mend_div", {a, b, binary(a, '/', b)}, prelude_) : binary(a, '/', b);
  }

  /// `.approx.ftz` on f64 works on the upper word alone.
  [[nodiscard]] std::string coarsened(const std::string& a) const {
    return type_ == Type::f64 && form_.has(Modifier::ftz) ? call("upper_word", {a}, prelude_) : a;
  }

  const ptx::Form& form_;
  Type type_;
  FloatFormat format_;
  RoundingMode rounding_;
  Prelude& prelude_;
  bool flushes_;  // the device may take a subnormal of this type for zero
};

}  // namespace

std::string float_expression(const ptx::Form& form, std::span<const Operand> operands,
                             Prelude& prelude) {
  const auto of_part = [&](Type type, std::string_view before, std::string_view after) {
    Values in;
    for (std::size_t i = 0; i < operands.size(); ++i)
      in.at(i) = fmt::format("{}{}{}", before, operands[i].text, after);
    return FloatExpression(form, type, prelude).text(in);
  };
  if (form.type() != Type::f16x2 && form.type() != Type::bf16x2)
    return of_part(form.type(), "", "");
  const Type half = form.type() == Type::f16x2 ? Type::f16 : Type::bf16;
  return fmt::format("{} << 16 | {}", of_part(half, "(", " >> 16)"),
                     of_part(half, "(", " & 0xffff)"));
}

}  // namespace heddle::opencl
