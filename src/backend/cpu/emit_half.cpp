// f16 and bf16, alone or in pairs, by way of f32. The formats are handled with integers, since LLVM
// would call a library for them on some processors.

#include "backend/cpu/emit_arithmetic.hpp"
#include "backend/host/meaning.hpp"

namespace heddle::cpu {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

bool is_brain(Type type) { return type == Type::bf16 || type == Type::bf16x2; }

/// An inexact sum is made odd, so that rounding it again is right.
Computed fused_multiply_add(IrWriter& ir, const std::vector<Ir>& in, Type type) {
  const IrType real = in[0].type;
  const Ir product = ir.binary("fmul", in[0], in[1]);
  const Ir sum = ir.binary("fadd", product, in[2]);
  const Ir error = emit_error_of_sum(ir, product, in[2], sum);
  const Ir bits = ir.as(sum, real.as_integer());
  const Ir overshot = ir.binary("lshr", ir.binary("xor", bits, ir.as(error, bits.type)), 31);
  const Ir odd = ir.as(ir.binary("or", ir.binary("sub", bits, overshot), 1), real);
  Computed result{ir.select(ir.compare("one", error, 0), odd, sum)};
  if (!is_brain(type)) return result;
  // With the range of f32, the product can be too small or too large to be exact.
  const Ir magnitude = ir.intrinsic("fabs", {product});
  const Ir is_moderate =
      ir.binary("and", ir.compare("ogt", magnitude, IrWriter::real(real, 0x1p-120)),
                ir.compare("olt", magnitude, IrWriter::real(real, 0x1p100)));
  result.is_right = ir.binary(
      "or", is_moderate, ir.binary("or", ir.compare("oeq", in[0], 0), ir.compare("oeq", in[1], 0)));
  return result;
}

Computed compute_one(IrWriter& ir, const ptx::Form& form, std::vector<Ir> in) {
  const Opcode opcode = form.opcode();
  if (opcode == Opcode::cvt) return {emit_narrowing(ir, in[0], form.type())};
  for (Ir& operand : in) operand = emit_widening(ir, operand, form.type());
  // Other results have room in an f32, or are none the worse for being rounded twice.
  const std::string spelling = form.to_string();
  const ptx::Form single(spelling.substr(0, spelling.rfind('.')) + ".f32");
  Computed result = opcode == Opcode::fma ? fused_multiply_add(ir, in, form.type())
                                          : *emit_computation(ir, single, in);
  if (opcode != Opcode::setp) result.value = emit_narrowing(ir, result.value, form.type());
  return result;
}

}  // namespace

Ir emit_widening(IrWriter& ir, const Ir& a, Type from) {
  const IrType f32 = IrType::of(Type::f32).times(a.type.lanes);
  const Ir high = ir.binary("shl", ir.resize(a, 32), 16);
  if (is_brain(from)) return ir.as(high, f32);
  const Ir magnitude = ir.binary("lshr", ir.binary("and", high, 0x7fff0000), 3);
  const Ir scaled =
      ir.as(ir.binary("fmul", ir.as(magnitude, f32), IrWriter::real(f32, 0x1p112)), high.type);
  const Ir is_finite = ir.compare("slt", magnitude, f16_format.infinity() << 13);
  const Ir value = ir.select(is_finite, scaled, ir.binary("or", magnitude, f32_format.infinity()));
  return ir.as(ir.binary("or", value, ir.binary("and", high, f32_format.sign_bit())), f32);
}

Ir emit_narrowing(IrWriter& ir, const Ir& a, Type to) {
  const FloatFormat format = host::format_of(to);
  const Ir bits = ir.as(a, a.type.as_integer());
  const Ir magnitude = ir.binary("and", bits, f32_format.canonical_nan());
  const int dropped = f32_format.fraction_bits - format.fraction_bits;
  const Ir is_odd = ir.binary("and", ir.binary("lshr", magnitude, dropped), 1);
  Ir value = ir.binary(
      "lshr", ir.binary("add", ir.binary("add", magnitude, host::low_bits(dropped - 1)), is_odd),
      dropped);
  if (!is_brain(to)) {
    constexpr std::uint64_t bias_difference = std::uint64_t{127 - 15} << 10;
    const Ir normal = ir.intrinsic("umin", {ir.binary("sub", value, bias_difference),
                                            IrWriter::constant(bits.type, format.infinity())});
    // Beside a half, a float's last place is that of a subnormal f16.
    const Ir half = IrWriter::real(a.type, 0.5);
    const Ir subnormal =
        ir.binary("sub", ir.as(ir.binary("fadd", ir.as(magnitude, a.type), half), bits.type),
                  ir.as(half, bits.type));
    value = ir.select(ir.compare("slt", magnitude, f32_format.encode(0x1p-14)), subnormal, normal);
  }
  value = ir.binary("or", value, ir.binary("and", ir.binary("lshr", bits, 16), format.sign_bit()));
  return ir.resize(ir.select(ir.compare("uno", a, a),
                             IrWriter::constant(bits.type, format.canonical_nan()), value),
                   16);
}

std::optional<Computed> emit_half(IrWriter& ir, const ptx::Form& form, const std::vector<Ir>& in) {
  for (const Modifier modifier : {Modifier::ftz, Modifier::sat, Modifier::relu, Modifier::satfinite,
                                  Modifier::keep_nan, Modifier::xorsign, Modifier::approx}) {
    if (form.has(modifier)) return std::nullopt;
  }
  const bool converts = form.opcode() == Opcode::cvt;
  if (converts && (form.second_type() != Type::f32 || !form.has(Modifier::rn))) return std::nullopt;
  if (bits_of(form.type()) == 16) return compute_one(ir, form, in);

  std::vector<Ir> lows;
  std::vector<Ir> highs;
  for (const Ir& pair : converts ? std::vector<Ir>{} : in) {
    lows.push_back(ir.resize(pair, 16));
    highs.push_back(ir.resize(ir.binary("lshr", pair, 16), 16));
  }
  const Computed low = compute_one(ir, form, converts ? std::vector{in[1]} : lows);
  const Computed high = compute_one(ir, form, converts ? std::vector{in[0]} : highs);
  Computed result{
      ir.binary("or", ir.resize(low.value, 32), ir.binary("shl", ir.resize(high.value, 32), 16))};
  if (low.is_right) result.is_right = ir.binary("and", *low.is_right, *high.is_right);
  return result;
}

}  // namespace heddle::cpu
