#include "backend/cpu/lane_shape.hpp"

#include <algorithm>
#include <bit>

#include "ptx/table.hpp"

namespace heddle::cpu {
namespace {

using host::Bits;
using host::low_bits;
using host::sign_extend;
using ptx::Modifier;
using ptx::Opcode;
using Kind = LaneShape::Kind;

constexpr Bits unbounded = ~Bits{0};

std::uint8_t zeros(int count) { return static_cast<std::uint8_t>(std::min(count, 64)); }

bool is_integer(ptx::Type type) {
  return kind_of(type) != ptx::TypeKind::floating && type != ptx::Type::pred;
}

/// The bits that tell a run's lanes apart, if adding them to the base never carries.
std::optional<Bits> lane_bits(const LaneShape& a, int bits, const Gang& gang) {
  if (a.stride < 0 || a.stride > INT32_MAX) return std::nullopt;
  Bits used = 0;
  for (int lane = 1; lane < gang.run_length; ++lane) used |= static_cast<Bits>(a.stride) * lane;
  return used <= low_bits(std::min<int>(a.low_zeros, bits - 1)) ? std::optional(used)
                                                                : std::nullopt;
}

/// The rules for integer operations on strided values. Each gives the stride, the low zeros and the
/// bound; `shape_of_computation` adds the rest.
struct Rules {
  const ptx::Form& form;
  const Gang& gang;
  int bits;
  bool feeds_address;

  [[nodiscard]] LaneShape strided(Bits stride, int low_zeros, Bits bound = unbounded) const {
    return {.kind = Kind::strided,
            .stride = sign_extend(stride, bits),
            .low_zeros = zeros(low_zeros),
            .bound = bound <= low_bits(bits) ? bound : unbounded};
  }

  [[nodiscard]] LaneShape sum(const LaneShape& a, const LaneShape& b) const {
    if (a.is_varying()) return a;
    LaneShape result =
        strided(static_cast<Bits>(a.stride) + b.stride, std::min(a.low_zeros, b.low_zeros),
                a.bound > unbounded - b.bound ? unbounded : a.bound + b.bound);
    result.may_deviate = a.may_deviate;
    return result;
  }

  [[nodiscard]] LaneShape product(const LaneShape& a, const LaneShape& b) const {
    if (a.is_varying() || b.is_varying()) return LaneShape::varying();
    if ((a.stride != 0 && !b.constant) || (b.stride != 0 && !a.constant))
      return LaneShape::varying();
    LaneShape result =
        strided(a.stride * b.constant.value_or(0) + b.stride * a.constant.value_or(0),
                a.low_zeros + b.low_zeros,
                b.bound != 0 && a.bound > unbounded / b.bound ? unbounded : a.bound * b.bound);
    result.may_deviate = a.may_deviate || b.may_deviate;
    return result;
  }

  /// Whether a run is so short that it can wrap only once.
  [[nodiscard]] bool is_short(const LaneShape& a, int width) const {
    return std::abs(a.stride) * gang.run_length < std::int64_t{1} << (width - 1);
  }

  [[nodiscard]] LaneShape widened(LaneShape a, ptx::Type from) const {
    const int from_bits = bits_of(from);
    const bool is_signed = kind_of(from) == ptx::TypeKind::signed_integer;
    if (a.constant)
      return LaneShape::of_constant(is_signed ? sign_extend(*a.constant, from_bits) : *a.constant);
    if (!is_short(a, from_bits)) return LaneShape::varying();
    a.may_deviate = a.may_deviate || !never_wraps(a, from_bits, gang);
    if (a.bound > low_bits(from_bits - 1)) a.bound = unbounded;
    return a;
  }

  [[nodiscard]] LaneShape multiplied(const LaneShape& a, const LaneShape& b) const {
    if (form.has(Modifier::hi)) return LaneShape::varying();
    if (!form.has(Modifier::wide)) return product(a, b);
    return product(widened(a, form.type()), widened(b, form.type()));
  }

  [[nodiscard]] LaneShape bitwise(const LaneShape& a, const LaneShape& b) const {
    if (b.stride != 0 || (a.constant && !b.constant))
      return a.stride == 0 ? bitwise(b, a) : LaneShape::varying();
    const std::optional<Bits> lanes = lane_bits(a, bits, gang);
    if (!lanes) return LaneShape::varying();
    const bool misses_lanes = (b.constant.value_or(~low_bits(b.low_zeros)) & *lanes) == 0;
    if (form.opcode() != Opcode::and_) {
      if (!misses_lanes) return LaneShape::varying();
      return strided(a.stride, std::min(a.low_zeros, b.low_zeros),
                     low_bits(64 - std::countl_zero(a.bound | b.bound)));
    }
    if (!misses_lanes && (b.constant.value_or(0) & *lanes) != *lanes) return LaneShape::varying();
    return strided(misses_lanes ? 0 : a.stride, std::max(a.low_zeros, b.low_zeros),
                   std::min(a.bound, b.bound));
  }

  [[nodiscard]] LaneShape divided(const LaneShape& a, Bits divisor, bool remainder) const {
    const bool is_signed = kind_of(form.type()) == ptx::TypeKind::signed_integer;
    const bool is_natural = !is_signed || a.bound <= low_bits(bits - 1);
    const std::optional<Bits> lanes = lane_bits(a, bits, gang);
    // An arithmetic shift rounds down, which suits negative numbers too.
    const bool rounds_down =
        form.opcode() == Opcode::shr || (is_natural && divisor <= low_bits(bits - 1));
    if (!lanes || divisor == 0 || !rounds_down) {
      return LaneShape::varying();
    }
    const int divisor_zeros = std::countr_zero(divisor);
    const Bits bound = is_natural ? a.bound / divisor : unbounded;
    const bool exact_shift = std::has_single_bit(divisor);
    const int quotient_zeros =
        exact_shift ? std::max(std::min<int>(a.low_zeros, bits) - divisor_zeros, 0) : 0;
    if (*lanes <= low_bits(divisor_zeros)) {
      return remainder ? strided(a.stride, std::min<int>(a.low_zeros, divisor_zeros), divisor - 1)
                       : strided(0, quotient_zeros, bound);
    }
    if (remainder || !exact_shift || a.stride % divisor != 0) return LaneShape::varying();
    return strided(a.stride / divisor, quotient_zeros, bound);
  }

  /// An index that is clamped to an array's edge is mostly inside it.
  [[nodiscard]] LaneShape clamped(const LaneShape& a, const LaneShape& b) const {
    const LaneShape& index = a.stride != 0 ? a : b;
    if (!feeds_address || bits != 32 || (a.stride == 0) == (b.stride == 0) ||
        !is_short(index, bits))
      return LaneShape::varying();
    LaneShape result = strided(index.stride, std::min(a.low_zeros, b.low_zeros));
    result.may_deviate = true;
    return result;
  }

  [[nodiscard]] LaneShape compared(const LaneShape& a, const LaneShape& b) const {
    using enum Modifier;
    if (form.has(eq) || form.has(ne))
      return a.stride == b.stride ? LaneShape::uniform() : LaneShape::varying();
    // A whole run is on one side of a limit that is as aligned as the run.
    const bool strict = form.has(lt) || form.has(lo) || form.has(ge) || form.has(hs);
    const LaneShape& run = a.stride != 0 ? a : b;
    const LaneShape& limit = a.stride != 0 ? b : a;
    const bool limit_is_first_above = strict == (a.stride != 0);
    int limit_zeros = limit.low_zeros;
    if (!limit_is_first_above)
      limit_zeros = limit.constant ? std::countr_zero(*limit.constant + 1) : 0;
    const std::optional<Bits> lanes = lane_bits(run, bits_of(form.type()), gang);
    return limit.stride == 0 && lanes && *lanes <= low_bits(limit_zeros) ? LaneShape::uniform()
                                                                         : LaneShape::varying();
  }

  [[nodiscard]] LaneShape apply(std::span<const LaneShape> in) const {
    if (form.has(Modifier::sat) || !is_integer(form.type())) return LaneShape::varying();
    const LaneShape& a = in[0];
    const Bits constant = in.size() > 1 ? in[1].constant.value_or(0) : 0;
    const bool shifts_within =
        in.size() > 1 && in[1].constant && constant < static_cast<Bits>(bits);
    switch (form.opcode()) {
      case Opcode::add: return sum(a, in[1]);
      case Opcode::sub:
        return strided(static_cast<Bits>(a.stride) - in[1].stride,
                       std::min(a.low_zeros, in[1].low_zeros));
      case Opcode::neg: return strided(0 - static_cast<Bits>(a.stride), a.low_zeros);
      case Opcode::not_: return strided(0 - static_cast<Bits>(a.stride), 0);
      case Opcode::mul: return multiplied(a, in[1]);
      case Opcode::mad: return sum(multiplied(a, in[1]), in[2]);
      case Opcode::shl:
        return shifts_within ? product(a, LaneShape::of_constant(Bits{1} << constant))
                             : LaneShape::varying();
      case Opcode::shr:
        return shifts_within ? divided(a, Bits{1} << constant, false) : LaneShape::varying();
      case Opcode::div: return divided(a, constant, false);
      case Opcode::rem: return divided(a, constant, true);
      case Opcode::and_:
      case Opcode::or_:
      case Opcode::xor_: return bitwise(a, in[1]);
      case Opcode::min:
      case Opcode::max: return clamped(a, in[1]);
      case Opcode::setp: return compared(a, in[1]);
      case Opcode::selp:
        if (a.stride != in[1].stride) return LaneShape::varying();
        return strided(a.stride, std::min(a.low_zeros, in[1].low_zeros),
                       std::max(a.bound, in[1].bound));
      case Opcode::cvt:
        if (!is_integer(form.second_type())) return LaneShape::varying();
        return widens(form) ? widened(a, form.second_type())
                            : strided(a.stride, a.low_zeros, a.bound);
      default: return LaneShape::varying();
    }
  }
};

}  // namespace

LaneShape LaneShape::of_constant(Bits value) {
  return {.kind = Kind::strided,
          .low_zeros = zeros(std::countr_zero(value)),
          .bound = value,
          .constant = value};
}

LaneShape join(const LaneShape& a, const LaneShape& b) {
  if (a.kind == Kind::undefined) return b;
  if (b.kind == Kind::undefined) return a;
  const bool floating = a.floating || b.floating;
  if (a.is_varying() || b.is_varying() || a.stride != b.stride)
    return {.kind = Kind::varying, .floating = floating};
  return {.kind = Kind::strided,
          .floating = floating,
          .stride = a.stride,
          .per_run = a.per_run || b.per_run,
          .may_deviate = a.may_deviate || b.may_deviate,
          .low_zeros = std::min(a.low_zeros, b.low_zeros),
          .bound = a.bound == b.bound ? a.bound : unbounded,
          .constant = a.constant == b.constant ? a.constant : std::nullopt};
}

bool never_wraps(const LaneShape& shape, int bits, const Gang& gang) {
  return shape.bound <= low_bits(bits - 1) || lane_bits(shape, bits, gang).has_value();
}

bool widens(const ptx::Form& form) {
  if (form.opcode() != Opcode::cvt) return form.has(Modifier::wide);
  return is_integer(form.type()) && is_integer(form.second_type()) &&
         bits_of(form.type()) > bits_of(form.second_type());
}

ptx::Type source_type(const ptx::Form& form, std::size_t index) {
  return ptx::row_of(form).roles[index + 1].type_in(form);
}

LaneShape shape_of_computation(const host::Step& step, std::span<const LaneShape> sources,
                               int result_bits, bool feeds_address, const Gang& gang) {
  if (std::ranges::any_of(sources, &LaneShape::is_varying)) return LaneShape::varying();
  if (std::ranges::all_of(sources, [](const LaneShape& s) { return s.constant.has_value(); })) {
    std::array<Bits, 4> in{};
    std::ranges::transform(sources, in.begin(), [](const LaneShape& s) { return *s.constant; });
    return LaneShape::of_constant(step.meaning(step.form, in[0], in[1], in[2], in[3]));
  }

  LaneShape result = Rules{step.form, gang, result_bits, feeds_address}.apply(sources);
  if (result.is_varying() && std::ranges::all_of(sources, &LaneShape::is_uniform_in_runs)) {
    result = LaneShape::uniform();
  }
  if (result.is_varying()) return result;
  result.depth = 0;
  for (const LaneShape& source : sources) {
    result.per_run = result.per_run || source.per_run;
    result.may_deviate = result.may_deviate || source.may_deviate;
    result.depth = std::max(result.depth, source.depth);
  }
  if (!result.may_deviate) return result.bound == 0 ? LaneShape::of_constant(0) : result;
  constexpr int deepest = 16;
  const bool only_offsets = step.form.opcode() == Opcode::add &&
                            std::ranges::count(sources, true, &LaneShape::may_deviate) == 1;
  if (!only_offsets) ++result.depth;
  result.bound = unbounded;
  return result_bits == 1 || result.depth > deepest ? LaneShape::varying() : result;
}

}  // namespace heddle::cpu
