#pragma once

// What each computing instruction means, on registers that are zero-extended to 64 bits. The
// interpreter runs these, and compiled code calls them for whatever it does not inline.

#include <array>
#include <cstdint>

#include "base/float_format.hpp"
#include "heddle/ptx/form.hpp"

namespace heddle::host {

using Bits = std::uint64_t;
using Meaning = Bits (*)(const ptx::Form& form, Bits a, Bits b, Bits c, Bits d);

/// For a form that lowering leaves as one step.
[[nodiscard]] Meaning meaning_of(const ptx::Form& form);

[[nodiscard]] Meaning integer_meaning(ptx::Type type);
[[nodiscard]] Meaning float_meaning(ptx::Type type);
[[nodiscard]] Bits convert(const ptx::Form& form, Bits a, Bits b, Bits, Bits);

/// An atomic's operands, and then what was in memory. A `.b128` takes two places.
using AtomicValues = std::array<Bits, 4>;

/// Does an `atom` or `red` on the one element at `address`, which is aligned.
void update_atomically(const ptx::Form& form, void* address, AtomicValues& values);

/// To nearest where the form names no rounding; `.rzi` and its kin count as `.rz` and its kin.
[[nodiscard]] RoundingMode rounding_of(const ptx::Form& form);
[[nodiscard]] bool rounds_to_integer(const ptx::Form& form);
/// That of one element, for a packed pair.
[[nodiscard]] FloatFormat format_of(ptx::Type type);
/// One byte of an `.e4m3x2` or an `.e5m2x2`.
[[nodiscard]] double decode_quarter(ptx::Type type, Bits bits);

[[nodiscard]] constexpr Bits low_bits(int count) {
  return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1;
}

[[nodiscard]] constexpr std::int64_t sign_extend(Bits value, int bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// A subnormal becomes a zero of its sign.
[[nodiscard]] constexpr Bits flush_subnormal(Bits value, FloatFormat format) {
  return (value & format.infinity()) == 0 ? value & format.sign_bit() : value;
}

}  // namespace heddle::host
