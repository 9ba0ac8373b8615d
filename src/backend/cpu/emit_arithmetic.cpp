#include "backend/cpu/emit_arithmetic.hpp"

#include <array>
#include <utility>

#include "backend/host/meaning.hpp"

namespace heddle::cpu {
namespace {

using ptx::Modifier;
using ptx::Opcode;

std::string_view float_relation(const ptx::Form& form) {
  using enum Modifier;
  constexpr auto relations = std::to_array<std::pair<Modifier, std::string_view>>({{eq, "oeq"},
                                                                                   {ne, "one"},
                                                                                   {lt, "olt"},
                                                                                   {le, "ole"},
                                                                                   {gt, "ogt"},
                                                                                   {ge, "oge"},
                                                                                   {equ, "ueq"},
                                                                                   {neu, "une"},
                                                                                   {ltu, "ult"},
                                                                                   {leu, "ule"},
                                                                                   {gtu, "ugt"},
                                                                                   {geu, "uge"},
                                                                                   {num, "ord"}});
  for (const auto& [modifier, relation] : relations) {
    if (form.has(modifier)) return relation;
  }
  return "uno";
}

struct FloatEmitter {
  IrWriter& ir;
  const ptx::Form& form;
  std::vector<Ir> in;
  IrType type = in[0].type;

  [[nodiscard]] Ir real(double value) const { return IrWriter::real(type, value); }
  [[nodiscard]] Ir bits(const Ir& a) const { return ir.as(a, type.as_integer()); }
  [[nodiscard]] Ir negate(const Ir& a) const { return ir.instruction(type, "fneg " + a.typed()); }

  /// LLVM's own minimum leaves the order of zeros open.
  [[nodiscard]] Ir extreme() const {
    const bool is_min = form.opcode() == Opcode::min;
    const auto pick = [&](const Ir& a, const Ir& b) {
      return ir.select(ir.compare(is_min ? "olt" : "ogt", a, b), a, b);
    };
    const Ir is_nan = ir.compare("uno", in[1], in[1]);
    const Ir b = ir.select(is_nan, in[0], in[1]);
    // That is `b` where the two are equal, and the other's sign then decides between zeros.
    const Ir chosen = pick(in[0], b);
    const Ir merged = ir.as(ir.binary(is_min ? "or" : "and", bits(chosen), bits(in[0])), type);
    return ir.select(ir.compare("oeq", in[0], b), merged, chosen);
  }

  /// Rounds to nearest, then steps by the sign of the error. The error's sign is exact where the
  /// addend is close to the result, as in the maths library's range reductions.
  [[nodiscard]] Computed directed_fma(RoundingMode rounding) const {
    const std::uint64_t sign = std::uint64_t{1} << (type.bits - 1);
    const Ir nearest = ir.intrinsic("fma", in);
    const Ir addend_sign = ir.binary("and", bits(in[2]), sign);
    const auto signed_like_addend = [&](const Ir& a) {
      return ir.as(ir.binary("xor", bits(a), addend_sign), type);
    };
    const Ir factor = signed_like_addend(in[0]);
    const Ir addend = signed_like_addend(in[2]);
    const Ir magnitude = signed_like_addend(nearest);
    const Ir gap = ir.binary("fsub", addend, magnitude);
    const auto is_negative = [&](const Ir& a, const Ir& c) {
      return ir.binary("lshr", bits(ir.intrinsic("fma", {a, in[1], c})), type.bits - 1);
    };
    const Ir shrunk = ir.binary("sub", bits(nearest), is_negative(factor, gap));
    const Ir grown = ir.binary("add", bits(nearest),
                               is_negative(negate(factor), ir.binary("fsub", magnitude, addend)));
    const Ir value =
        rounding == RoundingMode::toward_zero
            ? shrunk
            : ir.select(ir.compare(rounding == RoundingMode::down ? "eq" : "ne", addend_sign, 0),
                        shrunk, grown);
    return {ir.as(value, type),
            ir.compare("olt", ir.intrinsic("fabs", {gap}), ir.binary("fmul", addend, real(0.5)))};
  }

  [[nodiscard]] Computed directed_sum(RoundingMode rounding) const {
    const Ir b = form.opcode() == Opcode::sub ? negate(in[1]) : in[1];
    const Ir sum = ir.binary("fadd", in[0], b);
    const Ir error = emit_error_of_sum(ir, in[0], b, sum);
    const Ir overshot = ir.compare("slt", ir.binary("xor", bits(sum), bits(error)), 0);
    const Ir must_step = rounding == RoundingMode::toward_zero
                             ? ir.binary("and", overshot, ir.compare("one", error, 0))
                             : ir.compare(rounding == RoundingMode::down ? "olt" : "ogt", error, 0);
    const Ir stepped =
        ir.select(overshot, ir.binary("sub", bits(sum), 1), ir.binary("add", bits(sum), 1));
    Ir is_right = ir.compare("ord", error, error);
    // RoundingMode down gives most zero sums the other sign.
    if (rounding == RoundingMode::down)
      is_right = ir.binary("and", is_right, ir.compare("one", sum, 0));
    return {ir.select(must_step, ir.as(stepped, type), sum), is_right};
  }

  /// `.approx.ftz` on f64 works on the upper word alone.
  [[nodiscard]] Ir upper_word(const Ir& a) const {
    const Ir is_tiny = ir.compare("eq", ir.binary("and", bits(a), f64_format.infinity()), 0);
    const Ir upper = ir.binary(
        "and", ir.select(is_tiny, ir.binary("and", bits(a), f64_format.sign_bit()), bits(a)),
        ~host::low_bits(32));
    return ir.select(ir.compare("uno", a, a), IrWriter::constant(type, 0x7fffffff00000000),
                     ir.as(upper, type));
  }

  [[nodiscard]] Ir quotient() const {
    Ir exact = ir.binary("fdiv", in[0], in[1]);
    if (!form.has(Modifier::approx)) return exact;
    const Ir is_huge = ir.compare("ogt", ir.intrinsic("fabs", {in[1]}), real(0x1p126));
    return ir.select(is_huge, ir.binary("fmul", in[0], ir.intrinsic("copysign", {real(0), in[1]})),
                     exact);
  }

  [[nodiscard]] std::optional<Ir> nearest() const {
    switch (form.opcode()) {
      case Opcode::add: return ir.binary("fadd", in[0], in[1]);
      case Opcode::sub: return ir.binary("fsub", in[0], in[1]);
      case Opcode::mul: return ir.binary("fmul", in[0], in[1]);
      case Opcode::mad:
      case Opcode::fma: return ir.intrinsic("fma", in);
      case Opcode::div: return quotient();
      case Opcode::neg: return negate(in[0]);
      case Opcode::abs: return ir.intrinsic("fabs", in);
      case Opcode::min:
      case Opcode::max:
        return form.has(Modifier::keep_nan) || form.has(Modifier::xorsign)
                   ? std::nullopt
                   : std::optional(extreme());
      case Opcode::copysign: return ir.intrinsic("copysign", {in[1], in[0]});
      case Opcode::sqrt: return ir.intrinsic("sqrt", in);
      case Opcode::rcp: return ir.binary("fdiv", real(1), in[0]);
      case Opcode::rsqrt: return ir.binary("fdiv", real(1), ir.intrinsic("sqrt", in));
      default: return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<Computed> run() {
    const Opcode opcode = form.opcode();
    const bool is_approximation = opcode == Opcode::ex2 || opcode == Opcode::lg2 ||
                                  opcode == Opcode::sin || opcode == Opcode::cos ||
                                  opcode == Opcode::tanh;
    if (is_approximation) return Computed{emit_approximation(ir, form, in[0])};
    if (type.bits == 64 && form.has(Modifier::ftz)) {
      in[0] = upper_word(in[0]);
      return Computed{upper_word(*nearest())};
    }
    for (Ir& operand : in) operand = emit_flush(ir, form, operand);
    if (opcode == Opcode::setp) return Computed{ir.compare(float_relation(form), in[0], in[1])};

    std::optional<Computed> result;
    if (const RoundingMode rounding = host::rounding_of(form);
        rounding == RoundingMode::nearest_even) {
      if (const std::optional<Ir> value = nearest()) result = Computed{*value};
    } else if (opcode == Opcode::fma || opcode == Opcode::mad) {
      result = directed_fma(rounding);
    } else if (opcode == Opcode::add || opcode == Opcode::sub) {
      result = directed_sum(rounding);
    }
    if (result) result->value = emit_flush(ir, form, emit_saturation(ir, form, result->value));
    return result;
  }
};

}  // namespace

Ir emit_error_of_sum(IrWriter& ir, const Ir& a, const Ir& b, const Ir& sum) {
  const Ir part_of_b = ir.binary("fsub", sum, a);
  const Ir error_of_a = ir.binary("fsub", a, ir.binary("fsub", sum, part_of_b));
  return ir.binary("fadd", error_of_a, ir.binary("fsub", b, part_of_b));
}

Ir emit_flush(IrWriter& ir, const ptx::Form& form, const Ir& a) {
  if (!form.has(Modifier::ftz) || a.type.element() != IrType::of(ptx::Type::f32)) return a;
  const Ir bits = ir.as(a, a.type.as_integer());
  const Ir is_tiny = ir.compare("eq", ir.binary("and", bits, f32_format.infinity()), 0);
  return ir.as(ir.select(is_tiny, ir.binary("and", bits, f32_format.sign_bit()), bits), a.type);
}

Ir emit_saturation(IrWriter& ir, const ptx::Form& form, const Ir& a) {
  if (!form.has(Modifier::sat)) return a;
  const Ir zero = IrWriter::real(a.type, 0);
  const Ir one = IrWriter::real(a.type, 1);
  const Ir positive = ir.select(ir.compare("ogt", a, zero), a, zero);
  return ir.select(ir.compare("olt", positive, one), positive, one);
}

std::optional<Computed> emit_computation(IrWriter& ir, const ptx::Form& form,
                                         const std::vector<Ir>& in) {
  if (form.opcode() == Opcode::selp) return Computed{ir.select(in[2], in[0], in[1])};
  const bool is_floating = kind_of(form.type()) == ptx::TypeKind::floating;
  if (is_floating && host::format_of(form.type()).sign_bit() == 0x8000)
    return emit_half(ir, form, in);
  std::optional<Ir> value;
  if (form.opcode() == Opcode::cvt) {
    value = emit_conversion(ir, form, in[0]);
  } else if (!is_floating) {
    value = emit_integer(ir, form, in);
  } else {
    return FloatEmitter{ir, form, in}.run();
  }
  return value ? std::optional(Computed{*value}) : std::nullopt;
}

}  // namespace heddle::cpu
