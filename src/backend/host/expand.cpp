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
  return out.compute(logic, {predicate, in[2]});
}

}  // namespace

std::vector<Source> expand_setp(const ptx::Form& form, const std::vector<Source>& in,
                                StepWriter& out) {
  std::vector<Source> results = compare(form, form.type(), in, out);
  if (results.size() == 1) results.push_back(out.compute("not.pred", {results[0]}));
  for (Source& result : results) result = combine(form, result, in, out);
  return results;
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

}  // namespace heddle::host
