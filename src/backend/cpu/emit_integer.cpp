#include "backend/cpu/emit_arithmetic.hpp"

namespace heddle::cpu {
namespace {

using ptx::Modifier;
using ptx::Opcode;

struct IntegerEmitter {
  IrWriter& ir;
  const ptx::Form& form;
  const std::vector<Ir>& in;
  IrType type = in[0].type;
  bool is_signed = kind_of(form.type()) == ptx::TypeKind::signed_integer;

  [[nodiscard]] Ir constant(std::uint64_t bits) const { return IrWriter::constant(type, bits); }
  [[nodiscard]] static Ir never() { return IrWriter::constant(IrType::integer(1), 0); }

  [[nodiscard]] Ir product() const {
    if (form.has(Modifier::lo)) return ir.binary("mul", in[0], in[1]);
    const auto wide = [&](const Ir& a) {
      return ir.cast(is_signed ? "sext" : "zext", a, IrType::integer(2 * type.bits, type.lanes));
    };
    Ir whole = ir.binary("mul", wide(in[0]), wide(in[1]));
    if (form.has(Modifier::wide)) return whole;
    const Ir shift = ir.cast("zext", constant(type.bits), whole.type);
    return ir.cast("trunc", ir.binary("lshr", whole, shift), type);
  }

  /// The divisor is neither 0 nor, if signed, -1.
  [[nodiscard]] Ir quotient(const Ir& divisor) const {
    if (type.lanes == 0 || divisor.constant || type.bits == 64) {
      return ir.binary(is_signed ? "sdiv" : "udiv", in[0], divisor);
    }
    // Processors divide vectors only in floating point, where this is exact.
    const IrType real = IrType::of(ptx::Type::f64).times(type.lanes);
    const char* to_real = is_signed ? "sitofp" : "uitofp";
    const Ir exact =
        ir.binary("fdiv", ir.cast(to_real, in[0], real), ir.cast(to_real, divisor, real));
    return ir.cast(is_signed ? "fptosi" : "fptoui", exact, type);
  }

  [[nodiscard]] Ir divide() const {
    const Ir b = in[1].constant ? in[1] : ir.instruction(type, "freeze " + in[1].typed());
    const Ir by_zero = ir.compare("eq", b, 0);
    const Ir by_minus_one =
        is_signed ? ir.compare("eq", b, ~std::uint64_t{0}) : IrWriter::constant(by_zero.type, 0);
    const Ir divisor = ir.select(ir.binary("or", by_zero, by_minus_one), constant(1), b);
    const Ir whole = quotient(divisor);
    const Ir result = form.opcode() == Opcode::rem
                          ? ir.binary("sub", in[0], ir.binary("mul", whole, divisor))
                          : ir.select(by_minus_one, ir.binary("sub", constant(0), whole), whole);
    return ir.select(by_zero, constant(~std::uint64_t{0}), result);
  }

  /// PTX clamps the amount, where LLVM gives poison.
  [[nodiscard]] Ir shift(std::string_view operation, const Ir& a, const Ir& amount) const {
    const Ir is_within =
        amount.constant
            ? IrWriter::constant(IrType::integer(1),
                                 *amount.constant < static_cast<unsigned>(type.bits) ? 1 : 0)
            : ir.compare("ult", amount, type.bits);
    const Ir count = ir.resize(amount, type.bits);
    if (operation == "ashr")
      return ir.binary(operation, a, ir.select(is_within, count, constant(type.bits - 1)));
    return ir.select(is_within, ir.binary(operation, a, count), constant(0));
  }

  [[nodiscard]] Ir funnel_shift() const {
    const bool left = form.has(Modifier::left);
    Ir wrapped = ir.intrinsic(left ? "fshl" : "fshr", {in[1], in[0], in[2]});
    if (form.has(Modifier::wrap)) return wrapped;
    return ir.select(ir.compare("ult", in[2], 32), wrapped, in[left ? 0 : 1]);
  }

  /// Ones in the low `length & 0xff` bits.
  [[nodiscard]] Ir field_mask(const Ir& length) const {
    return ir.invert(shift("shl", constant(~std::uint64_t{0}), ir.binary("and", length, 0xff)));
  }

  [[nodiscard]] Ir extract_field() const {
    const Ir mask = field_mask(in[2]);
    Ir field = ir.binary(
        "and", shift(is_signed ? "ashr" : "lshr", in[0], ir.binary("and", in[1], 0xff)), mask);
    if (!is_signed) return field;
    const Ir sign = ir.binary("xor", mask, ir.binary("lshr", mask, 1));
    return ir.binary("sub", ir.binary("xor", field, sign), sign);
  }

  [[nodiscard]] Ir insert_field() const {
    const Ir start = ir.binary("and", in[2], 0xff);
    const Ir mask = shift("shl", field_mask(in[3]), start);
    return ir.binary("xor", in[1],
                     ir.binary("and", ir.binary("xor", in[1], shift("shl", in[0], start)), mask));
  }

  [[nodiscard]] Ir find_top_bit() const {
    const Ir magnitude =
        is_signed ? ir.binary("xor", in[0], ir.binary("ashr", in[0], type.bits - 1)) : in[0];
    const Ir zeros = ir.intrinsic("ctlz", {magnitude, never()});
    const Ir answer =
        form.has(Modifier::shiftamt) ? zeros : ir.binary("sub", constant(type.bits - 1), zeros);
    return ir.resize(ir.select(ir.compare("eq", magnitude, 0), constant(~std::uint64_t{0}), answer),
                     32);
  }

  [[nodiscard]] Ir permute_bytes() const {
    Ir result = constant(0);
    for (std::uint64_t i = 0; i < 4; ++i) {
      const Ir selector = ir.binary("lshr", in[2], 4 * i);
      const auto lacks = [&](std::uint64_t bit) {
        return ir.compare("eq", ir.binary("and", selector, bit), 0);
      };
      const Ir bits_above = ir.binary("shl", ir.binary("and", ir.invert(selector), 3), 3);
      const Ir on_top = ir.binary("shl", ir.select(lacks(4), in[0], in[1]), bits_above);
      const Ir byte =
          ir.binary("lshr", ir.select(lacks(8), on_top, ir.binary("ashr", on_top, 31)), 24);
      result = ir.binary("or", result, ir.binary("shl", byte, 8 * i));
    }
    return result;
  }

  /// The function of the sources from `first` on whose truth table is `table`.
  [[nodiscard]] Ir look_up_bits(std::uint64_t table, std::size_t first) const {
    if (first == 3) return constant(0 - (table & 1));
    const std::size_t rows = std::size_t{4} >> first;
    const std::uint64_t low = table & ((std::uint64_t{1} << rows) - 1);
    const std::uint64_t changes = low ^ (table >> rows & ((std::uint64_t{1} << rows) - 1));
    Ir without = look_up_bits(low, first + 1);
    if (changes == 0) return without;
    return ir.binary("xor", without, ir.binary("and", in[first], look_up_bits(changes, first + 1)));
  }

  [[nodiscard]] std::optional<Ir> run() const {
    if (form.has(Modifier::sat)) return std::nullopt;
    switch (form.opcode()) {
      case Opcode::add: return ir.binary("add", in[0], in[1]);
      case Opcode::sub: return ir.binary("sub", in[0], in[1]);
      case Opcode::mul: return product();
      case Opcode::mad: return ir.binary("add", product(), in[2]);
      case Opcode::div:
      case Opcode::rem: return divide();
      case Opcode::neg: return ir.binary("sub", constant(0), in[0]);
      case Opcode::abs: return ir.intrinsic("abs", {in[0], never()});
      case Opcode::min: return ir.intrinsic(is_signed ? "smin" : "umin", in);
      case Opcode::max: return ir.intrinsic(is_signed ? "smax" : "umax", in);
      case Opcode::and_: return ir.binary("and", in[0], in[1]);
      case Opcode::or_: return ir.binary("or", in[0], in[1]);
      case Opcode::xor_: return ir.binary("xor", in[0], in[1]);
      case Opcode::not_: return ir.invert(in[0]);
      case Opcode::lop3:
        return in[3].constant ? std::optional(look_up_bits(*in[3].constant, 0)) : std::nullopt;
      case Opcode::shl: return shift("shl", in[0], in[1]);
      case Opcode::shr: return shift(is_signed ? "ashr" : "lshr", in[0], in[1]);
      case Opcode::shf: return funnel_shift();
      case Opcode::popc: return ir.resize(ir.intrinsic("ctpop", in), 32);
      case Opcode::clz: return ir.resize(ir.intrinsic("ctlz", {in[0], never()}), 32);
      case Opcode::brev: return ir.intrinsic("bitreverse", in);
      case Opcode::bfind: return find_top_bit();
      case Opcode::prmt: return permute_bytes();
      case Opcode::bfe: return extract_field();
      case Opcode::bfi: return insert_field();
      case Opcode::setp: return ir.compare(integer_relation(form), in[0], in[1]);
      default: return std::nullopt;
    }
  }
};

}  // namespace

std::string integer_relation(const ptx::Form& form) {
  using enum Modifier;
  if (form.has(eq) || form.has(ne)) return form.has(eq) ? "eq" : "ne";
  const std::string sign = kind_of(form.type()) == ptx::TypeKind::signed_integer ? "s" : "u";
  if (form.has(lt) || form.has(lo)) return sign + "lt";
  if (form.has(le) || form.has(ls)) return sign + "le";
  return sign + (form.has(gt) || form.has(hi) ? "gt" : "ge");
}

std::optional<Ir> emit_integer(IrWriter& ir, const ptx::Form& form, const std::vector<Ir>& in) {
  return IntegerEmitter{ir, form, in}.run();
}

}  // namespace heddle::cpu
