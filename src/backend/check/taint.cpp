#include "backend/check/taint.hpp"

#include <algorithm>

namespace heddle::check {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

bool is_floating(Type type) { return kind_of(type) == ptx::TypeKind::floating; }

/// How many of its first sources only have their bits picked and placed. The others steer that.
std::size_t moved_sources(const ptx::Form& form) {
  switch (form.opcode()) {
    case Opcode::lop3: return 3;
    case Opcode::and_:
    case Opcode::or_:
    case Opcode::xor_:
    case Opcode::selp:
    case Opcode::shf:
    case Opcode::prmt:
    case Opcode::bfi: return 2;
    case Opcode::mov:
    case Opcode::not_:
    case Opcode::shl:
    case Opcode::shr:
    case Opcode::brev:
    case Opcode::bfe: return 1;
    case Opcode::cvt:
      return is_floating(form.type()) || is_floating(form.second_type()) || form.has(Modifier::sat)
                 ? 0
                 : 1;
    default: return 0;
  }
}

/// The bits of the result that change, with each source's undefined bits all off or all on.
Bits changeable_bits(const host::Step& step, const std::array<Bits, 4>& values,
                     const std::array<Taint, 4>& taints, std::size_t count) {
  Bits ones = 0;
  Bits zeros = 0;
  for (unsigned choice = 0; choice < 1U << count; ++choice) {
    std::array<Bits, 4> in = values;
    for (std::size_t i = 0; i < count; ++i)
      in[i] = (choice >> i & 1) != 0 ? in[i] | taints[i].undefined : in[i] & ~taints[i].undefined;
    const Bits result = step.meaning(step.form, in[0], in[1], in[2], in[3]);
    ones |= result;
    zeros |= ~result;
  }
  return ones & zeros;
}

/// A pair's halves are worked on apart.
Bits in_halves(const ptx::Form& form, const std::array<Taint, 4>& taints, int bits) {
  const int half = bits / 2;
  const bool packs = form.opcode() == Opcode::cvt && form.second_type() == Type::f32;
  const int source_half = form.opcode() == Opcode::cvt ? bits_of(form.second_type()) / 2 : half;
  const Bits any = taints[0].undefined | taints[1].undefined | taints[2].undefined;
  const Bits low = packs ? taints[1].undefined : any & host::low_bits(source_half);
  const Bits high = packs ? taints[0].undefined : any >> source_half;
  return (low != 0 ? host::low_bits(half) : 0) | (high != 0 ? host::low_bits(half) << half : 0);
}

Bits computed_bits(const ptx::Form& form, const std::array<Bits, 4>& values,
                   const std::array<Taint, 4>& taints, int bits) {
  if (name_of(form.type()).ends_with("x2")) return in_halves(form, taints, bits);
  if (is_floating(form.type()) || form.has(Modifier::sat)) return ~Bits{0};
  const Bits first_two = taints[0].undefined | taints[1].undefined;
  const auto upward = [](Bits undefined) { return undefined | (0 - undefined); };
  const auto is_zero = [&](std::size_t i) { return (values[i] | taints[i].undefined) == 0; };
  switch (form.opcode()) {
    case Opcode::add:
    case Opcode::sub:
    case Opcode::neg: return upward(first_two);
    case Opcode::mul:
    case Opcode::mad:
      if (is_zero(0) || is_zero(1)) return upward(taints[2].undefined);
      return form.has(Modifier::hi) ? ~Bits{0} : upward(first_two | taints[2].undefined);
    case Opcode::setp: {
      const bool differ = ((values[0] ^ values[1]) & ~first_two) != 0;
      return differ && (form.has(Modifier::eq) || form.has(Modifier::ne)) ? 0 : 1;
    }
    default: return ~Bits{0};
  }
}

}  // namespace

Taint propagate(const host::Step& step, const std::array<Bits, 4>& values,
                const std::array<Taint, 4>& taints, int bits) {
  const auto is_tainted = [](const Taint& taint) { return taint.undefined != 0; };
  const std::size_t moved = moved_sources(step.form);
  const auto* computed = std::find_if(taints.begin() + moved, taints.end(), is_tainted);
  if (computed != taints.end()) {
    return {computed_bits(step.form, values, taints, bits) & host::low_bits(bits),
            computed->origin | 1};
  }
  if (step.form.opcode() == Opcode::selp) return taints[values[2] != 0 ? 0 : 1];
  const auto* worst = std::ranges::find_if(taints, &Taint::is_computed);
  if (worst == taints.end()) worst = std::ranges::find_if(taints, is_tainted);
  return {changeable_bits(step, values, taints, moved), worst->origin};
}

}  // namespace heddle::check
