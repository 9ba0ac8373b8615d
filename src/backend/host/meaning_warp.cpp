#include "backend/host/meaning_warp.hpp"

#include <bit>

#include "backend/host/code.hpp"

namespace heddle::host {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Opcode;
using Values = std::array<Bits, warp_size>;

struct Result {
  Bits value = 0;
  bool predicate = false;
};

Result shuffle(const Form& form, int lane, const WarpExchange& exchange) {
  const auto distance = static_cast<int>(exchange.sources[1][lane] & 31);
  const auto clamp = static_cast<int>(exchange.sources[2][lane] & 31);
  const auto segment = static_cast<int>(exchange.sources[2][lane] >> 8 & 31);
  const int bound = (lane & segment) | (clamp & ~segment);
  int from = (lane & segment) | (distance & ~segment);
  if (form.has(Modifier::up)) from = lane - distance;
  if (form.has(Modifier::down)) from = lane + distance;
  if (form.has(Modifier::bfly)) from = lane ^ distance;
  const bool valid = form.has(Modifier::up) ? from >= bound : from <= bound;
  return {exchange.sources[0][valid ? from : lane], valid};
}

Lanes lanes_equal_to(Bits wanted, const Values& values, Lanes members) {
  Lanes equal = 0;
  for (int lane = 0; lane < warp_size; ++lane) equal |= Lanes{values[lane] == wanted} << lane;
  return equal & members;
}

Bits vote(const Form& form, const Values& predicates, Lanes members) {
  const Lanes ballot = lanes_equal_to(1, predicates, members);
  if (form.has(Modifier::ballot)) return ballot;
  if (form.has(Modifier::any)) return Bits{ballot != 0};
  return Bits{ballot == members || (form.has(Modifier::uni) && ballot == 0)};
}

Bits combine(const Form& form, Bits a, Bits b) {
  if (form.has(Modifier::add)) return (a + b) & low_bits(32);
  if (form.has(Modifier::and_)) return a & b;
  if (form.has(Modifier::or_)) return a | b;
  if (form.has(Modifier::xor_)) return a ^ b;
  const bool less = form.type() == ptx::Type::s32 ? sign_extend(a, 32) < sign_extend(b, 32) : a < b;
  return less == form.has(Modifier::min) ? a : b;
}

Bits reduce(const Form& form, const Values& values, Lanes members) {
  Bits total = values[std::countr_zero(members)];
  for (members &= members - 1; members != 0; members &= members - 1) {
    total = combine(form, total, values[std::countr_zero(members)]);
  }
  return total;
}

Result result_for(const Form& form, int lane, Lanes present, const WarpExchange& exchange) {
  const Values& values = exchange.sources[0];
  const Lanes members =
      (static_cast<Lanes>(exchange.sources[member_mask_source][lane]) & present) | Lanes{1} << lane;
  switch (form.opcode()) {
    case Opcode::shfl: return shuffle(form, lane, exchange);
    case Opcode::vote: return {vote(form, values, members)};
    case Opcode::redux: return {reduce(form, values, members)};
    case Opcode::activemask: return {present};
    case Opcode::match: {
      const Lanes equal = lanes_equal_to(values[lane], values, members);
      if (form.has(Modifier::any)) return {equal};
      return {equal == members ? members : 0, equal == members};
    }
    default: return {};
  }
}

}  // namespace

void exchange_in_warp(const Form& form, Lanes present, WarpExchange& exchange) {
  for (Lanes rest = present; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    const Result result = result_for(form, lane, present, exchange);
    exchange.results[0][lane] = result.value;
    exchange.results[1][lane] = Bits{result.predicate};
  }
}

Bits barrier_result(const Form& form, std::uint32_t votes, std::uint32_t voters) {
  if (form.has(Modifier::popc)) return votes;
  return Bits{form.has(Modifier::and_) ? votes == voters : votes > 0};
}

}  // namespace heddle::host
