#include "backend/host/expand.hpp"

#include <fmt/format.h>

#include "ptx/table.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

bool is_pair(Type type) { return type == Type::f16x2 || type == Type::bf16x2; }

/// The comparison alone: of the two values, or of each half of them.
std::vector<Source> compare(const ptx::Form& form, Type type, const std::vector<Source>& in,
                            StepWriter& out) {
  // Both instructions spell the relation first.
  const std::string spelling = form.to_string();
  const Type element = !is_pair(type) ? type : type == Type::f16x2 ? Type::f16 : Type::bf16;
  const std::string plain = fmt::format("setp.{}{}.{}", ptx::split(spelling, '.')[1],
                                        form.has(Modifier::ftz) ? ".ftz" : "", name_of(element));
  if (!is_pair(type)) return {out.compute(plain, {in[0], in[1]})};
  const auto half = [&](Source pair, Bits shift) {
    return out.resize(out.compute("shr.b32", {pair, Source::constant(shift)}), 32, 16);
  };
  return {out.compute(plain, {half(in[0], 0), half(in[1], 0)}),
          out.compute(plain, {half(in[0], 16), half(in[1], 16)})};
}

Source combine(const ptx::Form& form, Source predicate, const std::vector<Source>& in,
               StepWriter& out) {
  if (in.size() == 2) return predicate;
  const char* logic = form.has(Modifier::and_)  ? "and.pred"
                      : form.has(Modifier::or_) ? "or.pred"
                                                : "xor.pred";
  return out.compute(logic, {predicate, in.back()});
}

Source expand_set(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  const std::vector<Source> predicates = compare(form, form.second_type(), in, out);
  const int bits = bits_of(form.type());
  const int part_bits = bits / static_cast<int>(predicates.size());
  const bool floating = kind_of(form.type()) == ptx::TypeKind::floating;
  const Bits truth = floating ? format_of(form.type()).encode(1.0) : low_bits(part_bits);
  Source result = Source::constant(0);
  for (std::size_t i = 0; i < predicates.size(); ++i) {
    const Source if_true = Source::constant(i == 0 ? truth : truth << 16);
    const Source part =
        out.compute(fmt::format("selp.b{}", bits),
                    {if_true, Source::constant(0), combine(form, predicates[i], in, out)});
    result = out.compute(fmt::format("or.b{}", bits), {result, part});
  }
  return result;
}

// A subtraction adds the complement, so its flag is set where there is no borrow. The ISA's text
// says the opposite, but nvcc's 128-bit division reads the flag this way.
Source expand_carry(const ptx::Form& form, const std::vector<Source>& in, Register flag,
                    StepWriter& out) {
  const Opcode opcode = form.opcode();
  const int bits = bits_of(form.type());
  std::vector<Source> terms = in;
  if (terms.size() == 3) {
    const std::string multiply =
        fmt::format("mul.{}.{}", form.has(Modifier::hi) ? "hi" : "lo", name_of(form.type()));
    terms = {out.compute(multiply, {in[0], in[1]}), in[2]};
  }
  if (opcode == Opcode::sub || opcode == Opcode::subc)
    terms[1] = out.compute(fmt::format("not.b{}", bits), {terms[1]});
  if (opcode == Opcode::sub) terms.push_back(Source::constant(1));
  if (opcode == Opcode::addc || opcode == Opcode::subc || opcode == Opcode::madc) {
    terms.push_back(out.compute(fmt::format("selp.u{}", bits),
                                {Source::constant(1), Source::constant(0), Source::of(flag)}));
  }

  Source total = terms[0];
  Source carry = Source::constant(0);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    total = out.compute(fmt::format("add.u{}", bits), {total, terms[i]});
    carry = out.compute("or.pred",
                        {carry, out.compute(fmt::format("setp.lt.u{}", bits), {total, terms[i]})});
  }
  if (form.has(Modifier::cc)) out.move(flag, carry);
  return total;
}

Source expand_dot_product(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  const auto field = [&](Type type, Source word, Bits index, Bits bits) {
    return out.compute(fmt::format("bfe.{}", name_of(type)),
                       {word, Source::constant(index * bits), Source::constant(bits)});
  };
  const Bits count = form.opcode() == Opcode::dp4a ? 4 : 2;
  const Bits first_byte = form.has(Modifier::hi) ? 2 : 0;
  Source sum = in[2];
  for (Bits i = 0; i < count; ++i) {
    sum = out.compute("mad.lo.s32", {field(form.type(), in[0], i, 32 / count),
                                     field(form.second_type(), in[1], first_byte + i, 8), sum});
  }
  return sum;
}

Source expand_select(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  const std::string test = fmt::format("setp.ge{}.{}", form.has(Modifier::ftz) ? ".ftz" : "",
                                       name_of(form.second_type()));
  return out.compute(fmt::format("selp.{}", name_of(form.type())),
                     {in[0], in[1], out.compute(test, {in[2], Source::constant(0)})});
}

Source expand_logical_not(const ptx::Form& form, Source value, StepWriter& out) {
  const std::string type(name_of(form.type()));
  const Source is_zero = out.compute("setp.eq." + type, {value, Source::constant(0)});
  return out.compute("selp." + type, {Source::constant(1), Source::constant(0), is_zero});
}

Source expand_mad24(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  const std::string multiply =
      fmt::format("mul24.{}.{}", form.has(Modifier::hi) ? "hi" : "lo", name_of(form.type()));
  return out.compute(form.has(Modifier::sat) ? "add.sat.s32" : "add.s32",
                     {out.compute(multiply, {in[0], in[1]}), in[2]});
}

Source expand_extension(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  const Source length = form.has(Modifier::clamp)
                            ? out.compute("min.u32", {in[1], Source::constant(32)})
                            : out.compute("and.b32", {in[1], Source::constant(31)});
  return out.compute(fmt::format("bfe.{}", name_of(form.type())),
                     {in[0], Source::constant(0), length});
}

/// The selectors of a plain `prmt` that a mode stands for, 16 bits for each value of `c`.
std::optional<Bits> selectors_of(const ptx::Form& form) {
  if (form.has(Modifier::f4e)) return 0x6543'5432'4321'3210;
  if (form.has(Modifier::b4e)) return 0x0123'7012'6701'5670;
  if (form.has(Modifier::rc8)) return 0x3333'2222'1111'0000;
  if (form.has(Modifier::ecl)) return 0x3333'3222'3211'3210;
  if (form.has(Modifier::ecr)) return 0x3210'2210'1110'0000;
  if (form.has(Modifier::rc16)) return 0x3232'1010'3232'1010;
  return std::nullopt;
}

Source expand_permutation(Bits selectors, const std::vector<Source>& in, StepWriter& out) {
  const Source row = out.compute("and.b32", {in[2], Source::constant(3)});
  const Source chosen = out.compute(
      "shr.b64", {Source::constant(selectors), out.compute("shl.b32", {row, Source::constant(4)})});
  return out.compute("prmt.b32", {in[0], in[1], out.resize(chosen, 64, 32)});
}

Source expand_pack(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  const int bits = bits_of(form.type());
  const bool is_signed = kind_of(form.type()) == ptx::TypeKind::signed_integer;
  const Bits highest = low_bits(is_signed ? bits - 1 : bits);
  const Source lowest = Source::constant(is_signed ? low_bits(32) - highest : 0);
  Source packed = in.size() == 3 ? in[2] : Source::constant(0);
  for (const Source value : {in[0], in[1]}) {
    const Source clamped = out.compute(
        "min.s32", {out.compute("max.s32", {value, lowest}), Source::constant(highest)});
    packed =
        out.compute("bfi.b32", {clamped, out.compute("shl.b32", {packed, Source::constant(bits)}),
                                Source::constant(0), Source::constant(bits)});
  }
  return packed;
}

/// Whether each half of its operands can be given to an instruction of its own.
bool has_plain_halves(const ptx::Form& form) {
  return form.type() == Type::u16x2 || form.type() == Type::s16x2 || form.type() == Type::f32x2;
}

/// Also `.relu` on integers, which is a `max` with 0.
Source expand_halves(const ptx::Form& form, const std::vector<Source>& in, StepWriter& out) {
  std::string plain = form.to_string();
  if (form.has(Modifier::relu)) plain.erase(plain.find(".relu"), 5);
  if (has_plain_halves(form)) plain.resize(plain.size() - 2);
  const auto apply = [&](std::vector<Source> sources) {
    const Source value = out.compute(plain, std::move(sources));
    if (!form.has(Modifier::relu)) return value;
    return out.compute("max" + plain.substr(plain.rfind('.')), {value, Source::constant(0)});
  };
  if (!has_plain_halves(form)) return apply(in);

  const int bits = bits_of(form.type());
  const std::string whole = fmt::format(".b{}", bits);
  Source result = Source::constant(0);
  for (const Source shift : {Source::constant(0), Source::constant(bits / 2)}) {
    std::vector<Source> halves = in;
    for (Source& half : halves)
      half = out.resize(out.compute("shr" + whole, {half, shift}), bits, bits / 2);
    const Source half = out.resize(apply(halves), bits / 2, bits);
    result = out.compute("or" + whole, {result, out.compute("shl" + whole, {half, shift})});
  }
  return result;
}

bool has_logic(const ptx::Form& form) {
  return form.has(Modifier::and_) || form.has(Modifier::or_) || form.has(Modifier::xor_);
}

}  // namespace

std::vector<Source> expand_setp(const ptx::Form& form, const std::vector<Source>& in,
                                StepWriter& out) {
  std::vector<Source> results = compare(form, form.type(), in, out);
  if (results.size() == 1) results.push_back(out.compute("not.pred", {results[0]}));
  for (Source& result : results) result = combine(form, result, in, out);
  return results;
}

bool is_expanded(const ptx::Form& form) {
  switch (form.opcode()) {
    case Opcode::addc:
    case Opcode::subc:
    case Opcode::madc:
    case Opcode::mad24:
    case Opcode::dp4a:
    case Opcode::dp2a:
    case Opcode::cnot:
    case Opcode::szext:
    case Opcode::set:
    case Opcode::slct: return true;
    case Opcode::setp: return has_logic(form) || is_pair(form.type());
    case Opcode::lop3: return has_logic(form);
    case Opcode::prmt: return selectors_of(form).has_value();
    case Opcode::cvt: return form.has(Modifier::pack);
    default:
      return form.opcode() >= Opcode::vadd || form.has(Modifier::cc) || has_plain_halves(form) ||
             (form.has(Modifier::relu) && form.type() == Type::s32);
  }
}

std::vector<Source> expand(const ptx::Instruction& instruction, const std::vector<Source>& in,
                           Register carry, StepWriter& out) {
  const ptx::Form& form = instruction.form;
  if (form.opcode() >= Opcode::vadd) return {expand_video(instruction, in, out)};
  if (form.has(Modifier::cc)) return {expand_carry(form, in, carry, out)};
  if (const auto selectors = selectors_of(form)) return {expand_permutation(*selectors, in, out)};
  switch (form.opcode()) {
    case Opcode::addc:
    case Opcode::subc:
    case Opcode::madc: return {expand_carry(form, in, carry, out)};
    case Opcode::mad24: return {expand_mad24(form, in, out)};
    case Opcode::dp4a:
    case Opcode::dp2a: return {expand_dot_product(form, in, out)};
    case Opcode::cnot: return {expand_logical_not(form, in[0], out)};
    case Opcode::szext: return {expand_extension(form, in, out)};
    case Opcode::set: return {expand_set(form, in, out)};
    case Opcode::slct: return {expand_select(form, in, out)};
    case Opcode::setp: return expand_setp(form, in, out);
    case Opcode::cvt: return {expand_pack(form, in, out)};
    case Opcode::lop3: {
      const Source value = out.compute("lop3.b32", {in[0], in[1], in[2], in[3]});
      const Source is_set = out.compute("setp.ne.b32", {value, Source::constant(0)});
      return {value, combine(form, is_set, in, out)};
    }
    default: return {expand_halves(form, in, out)};
  }
}

}  // namespace heddle::host
