#include <fmt/format.h>

#include "backend/opencl/expression.hpp"
#include "backend/opencl/routines.hpp"

namespace heddle::opencl {
namespace {

using host::Bits;
using ptx::Modifier;
using ptx::Type;

bool is_signed(Type type) { return kind_of(type) == ptx::TypeKind::signed_integer; }
bool is_floating(Type type) { return kind_of(type) == ptx::TypeKind::floating; }
bool is_quarter(Type type) { return type == Type::e4m3x2 || type == Type::e5m2x2; }
bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }

Type element_of(Type type) {
  return type == Type::f16x2 ? Type::f16 : type == Type::bf16x2 ? Type::bf16 : type;
}

std::string_view name_of_integer(Type type) {
  return type_of_width(bits_of(type)).substr(is_signed(type) ? 1 : 0);
}

Bits highest(Type type) { return host::low_bits(bits_of(type) - (is_signed(type) ? 1 : 0)); }

/// Of one element. Floats are the text of their bits.
class Conversion {
 public:
  Conversion(const ptx::Form& form, Prelude& prelude)
      : form_(form),
        to_(element_of(form.type())),
        from_(element_of(form.second_type())),
        rounding_(host::rounding_of(form)),
        prelude_(prelude) {}

  [[nodiscard]] std::string text(std::string a) const {
    if (is_quarter(from_))
      return limit(call("widen_quarter", {a, fmt::to_string(from_ == Type::e4m3x2)}, prelude_));
    if (is_quarter(to_)) {
      return call("encode_quarter",
                  {decode(a), fmt::to_string(to_ == Type::e4m3x2),
                   fmt::to_string(form_.has(Modifier::relu))},
                  prelude_);
    }
    if (!is_floating(from_)) {
      a = fmt::format("({}){}", name_of_integer(from_), a);
      return is_floating(to_) ? limit(integer_to_float(a)) : integer_to_integer(a);
    }
    if (form_.has(Modifier::ftz) && from_ == Type::f32) a = call("flush", from_, {a}, prelude_);
    if (!is_floating(to_)) return float_to_integer(a);
    if (!host::rounds_to_integer(form_)) return limit(float_to_float(a));
    const std::string whole =
        fmt::format("as_{}({})", to_ == Type::f64 ? "ulong" : "uint", rounded(a));
    return limit(is_half(to_) ? call("narrow", to_, {whole}, prelude_) : whole);
  }

 private:
  [[nodiscard]] std::string decode(const std::string& a) const {
    return call("decode", from_, {a}, prelude_);
  }
  [[nodiscard]] std::string encode(const std::string& number) const {
    return call("encode", to_, {number, name_of(rounding_)}, prelude_);
  }

  [[nodiscard]] std::string integer_to_integer(const std::string& a) const {
    if (!form_.has(Modifier::sat)) return a;
    std::string below = fmt::format("min((ulong){}, {}UL)", a, highest(to_));
    if (!is_signed(from_)) return below;
    const std::string lowest = is_signed(to_) ? fmt::format("-{}L - 1", highest(to_)) : "0L";
    return fmt::format("{0} < 0 ? (ulong)max((long){0}, {1}) : {2}", a, lowest, below);
  }

  [[nodiscard]] std::string integer_to_float(const std::string& a) const {
    if (rounding_ == RoundingMode::nearest_even) {
      if (to_ == Type::f64) return fmt::format("as_ulong((double){})", a);
      if (to_ == Type::f32) return fmt::format("as_uint((float){})", a);
    }
    return encode(is_signed(from_) ? call("integer", {a}, prelude_)
                                   : call("finite", {"false", a, "0"}, prelude_));
  }

  /// A `float` or a `double`.
  [[nodiscard]] std::string rounded(std::string a) const {
    if (is_half(from_)) a = call("widen", from_, {a}, prelude_);
    if (from_ != Type::f64 && !prelude_.abilities().f32_denormals)
      a = call("make_normal", {a}, prelude_);
    return fmt::format("{}({}{}))",
                       rounding_ == RoundingMode::toward_zero ? "trunc"
                       : rounding_ == RoundingMode::down      ? "floor"
                       : rounding_ == RoundingMode::up        ? "ceil"
                                                              : "rint",
                       from_ == Type::f64 ? "as_double((ulong)" : "as_float(", a);
  }

  [[nodiscard]] std::string float_to_integer(const std::string& a) const {
    const int bits = bits_of(to_);
    const std::string_view source = from_ == Type::f64 ? "double" : "float";
    const std::string name = fmt::format("{}_to_{}", source, name_of_integer(to_));
    prelude_.define(fmt::format(
        "static {0} {1}({2} a) {{\n"
        "  return a != a ? {3}UL : a >= 0x1p{4}f ? {5}UL : a <= {6} ? ~{5}UL : ({0})a;\n}}",
        name_of_integer(to_), name, source,
        from_ == Type::f64 || bits == 64 ? Bits{1} << (bits - 1) : 0,
        bits - (is_signed(to_) ? 1 : 0), highest(to_),
        is_signed(to_) ? fmt::format("-0x1p{}f", bits - 1) : "0"));
    return fmt::format("{}({})", name, rounded(a));
  }

  [[nodiscard]] std::string float_to_float(const std::string& a) const {
    if (to_ == from_) return a;
    const bool is_nearest = rounding_ == RoundingMode::nearest_even;
    if (to_ == Type::f32 && is_half(from_)) return call("widen", from_, {a}, prelude_);
    if (from_ == Type::f32 && is_half(to_) && is_nearest) return call("narrow", to_, {a}, prelude_);
    if (prelude_.abilities().f32_denormals) {
      if (from_ == Type::f32 && to_ == Type::f64)
        return fmt::format("as_ulong((double)as_float({}))", a);
      if (from_ == Type::f64 && to_ == Type::f32 && is_nearest)
        return fmt::format("as_uint((float)as_double((ulong){}))", a);
    }
    return encode(decode(a));
  }

  [[nodiscard]] std::string limit(std::string a) const {
    if (form_.has(Modifier::sat)) a = call("saturate", to_, {a}, prelude_);
    if (form_.has(Modifier::satfinite)) a = call("make_finite", to_, {a}, prelude_);
    if (form_.has(Modifier::relu)) a = call("rectify", to_, {a}, prelude_);
    if (form_.has(Modifier::ftz) && to_ == Type::f32) a = call("flush", to_, {a}, prelude_);
    return to_ == Type::tf32 ? a + " << 13" : a;
  }

  const ptx::Form& form_;
  Type to_;
  Type from_;
  RoundingMode rounding_;
  Prelude& prelude_;
};

}  // namespace

std::string conversion_expression(const ptx::Form& form, std::span<const Operand> operands,
                                  Prelude& prelude) {
  const Conversion element(form, prelude);
  const std::string& a = operands[0].text;
  if (!is_quarter(form.type()) && element_of(form.type()) == form.type()) return element.text(a);

  const int from_bits = bits_of(form.second_type()) / 2;
  const bool is_packed = operands.size() == 1;
  const std::string high = element.text(is_packed ? fmt::format("{} >> {}", a, from_bits) : a);
  const std::string low = element.text(
      is_packed ? fmt::format("{} & {}", a, host::low_bits(from_bits)) : operands[1].text);
  return fmt::format("{} << {} | {}", high, bits_of(form.type()) / 2, low);
}

}  // namespace heddle::opencl
