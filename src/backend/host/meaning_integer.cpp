#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>

#include "backend/host/meaning.hpp"
#include "base/fail.hpp"

namespace heddle::host {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Opcode;

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

template <class T>
constexpr int width = 8 * sizeof(T);

Bits saturate_s32(std::int64_t value) {
  return static_cast<Bits>(std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX));
}

template <class T>
Bits product(const Form& form, T a, T b) {
  // Unsigned, so that it wraps; the operands are sign-extended first.
  const UnsignedWide whole =
      static_cast<UnsignedWide>(Wide{a}) * static_cast<UnsignedWide>(Wide{b});
  return static_cast<Bits>(form.has(Modifier::hi) ? whole >> width<T> : whole);
}

template <class T>
Bits product_24(const Form& form, Bits a, Bits b) {
  const auto narrow = [](Bits value) {
    return std::is_signed_v<T> ? sign_extend(value, 24)
                               : static_cast<std::int64_t>(value & low_bits(24));
  };
  return static_cast<Bits>(narrow(a) * narrow(b) >> (form.has(Modifier::hi) ? 16 : 0));
}

// The ISA leaves division by zero open. Heddle gives all ones, and never a signal.
template <class T>
Bits quotient(T a, T b) {
  if (b == 0) return ~Bits{0};
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0 - static_cast<Bits>(a);
  return static_cast<Bits>(a / b);
}

template <class T>
Bits remainder(T a, T b) {
  if (b == 0) return ~Bits{0};
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0;
  return static_cast<Bits>(a % b);
}

template <class T>
bool compare(const Form& form, T a, T b) {
  using enum Modifier;
  if (form.has(eq)) return a == b;
  if (form.has(ne)) return a != b;
  if (form.has(lt) || form.has(lo)) return a < b;
  if (form.has(le) || form.has(ls)) return a <= b;
  if (form.has(gt) || form.has(hi)) return a > b;
  return a >= b;
}

Bits look_up_bits(Bits a, Bits b, Bits c, Bits table) {
  Bits result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

Bits funnel_shift(const Form& form, Bits low, Bits high, Bits amount) {
  const Bits shift = form.has(Modifier::clamp) ? std::min<Bits>(amount, 32) : amount % 32;
  const Bits both = high << 32 | low;
  return form.has(Modifier::left) ? both << shift >> 32 : both >> shift;
}

Bits reverse_bits(Bits value, int bits) {
  Bits result = 0;
  for (int i = 0; i < bits; ++i) result = result << 1 | (value >> i & 1);
  return result;
}

template <class T>
Bits find_top_bit(const Form& form, T value) {
  const auto magnitude = static_cast<Bits>(std::is_signed_v<T> && value < T{} ? ~value : value);
  if (magnitude == 0) return low_bits(32);
  const int position = 63 - std::countl_zero(magnitude);
  return form.has(Modifier::shiftamt) ? width<T> - 1 - position : position;
}

template <class T>
Bits extract_field(T value, Bits start, Bits length) {
  const auto kept = static_cast<int>(std::min<Bits>(length & 0xff, 64));
  if (kept == 0) return 0;
  // An arithmetic shift supplies the sign beyond the top bit.
  const auto field = static_cast<Bits>(Wide{value} >> std::min<Bits>(start & 0xff, 64));
  return std::is_signed_v<T> ? static_cast<Bits>(sign_extend(field, kept)) : field & low_bits(kept);
}

Bits insert_field(Bits field, Bits into, Bits start, Bits length) {
  start &= 0xff;
  if (start >= 64) return into;
  const Bits mask = low_bits(static_cast<int>(length & 0xff)) << start;
  return (into & ~mask) | (field << start & mask);
}

Bits field_mask(const Form& form, Bits start, Bits length) {
  const auto limited = [&](Bits value) {
    return form.has(Modifier::clamp) ? std::min<Bits>(value, 32) : value % 32;
  };
  return low_bits(static_cast<int>(limited(length))) << limited(start);
}

Bits find_set_bit(Bits mask, Bits base, std::int64_t offset) {
  const std::int64_t direction = offset < 0 ? -1 : 1;
  std::int64_t wanted = std::max<std::int64_t>(offset * direction, 1);
  for (Bits place = base; place < 32; place += direction) {
    wanted -= static_cast<std::int64_t>(mask >> place & 1);
    if (wanted == 0) return place;
    if (offset == 0) break;
  }
  return low_bits(32);
}

Bits permute_bytes(Bits low, Bits high, Bits selectors) {
  Bits result = 0;
  for (int i = 0; i < 4; ++i) {
    const Bits selector = selectors >> (4 * i);
    Bits byte = (high << 32 | low) >> (8 * (selector & 7)) & 0xff;
    if ((selector & 8) != 0) byte = byte >= 0x80 ? 0xff : 0;
    result |= byte << (8 * i);
  }
  return result;
}

/// The result, with anything in the bits above its width.
template <class T>
Bits unmasked(const Form& form, Bits a, Bits b, Bits c, Bits d) {
  const auto x = static_cast<T>(a);
  const auto y = static_cast<T>(b);
  const bool saturate = form.has(Modifier::sat);
  switch (form.opcode()) {
    case Opcode::add:
      return saturate ? saturate_s32(sign_extend(a, 32) + sign_extend(b, 32)) : a + b;
    case Opcode::sub:
      return saturate ? saturate_s32(sign_extend(a, 32) - sign_extend(b, 32)) : a - b;
    case Opcode::mul: return product(form, x, y);
    case Opcode::mad:
      return saturate ? saturate_s32(sign_extend(product(form, x, y), 32) + sign_extend(c, 32))
                      : product(form, x, y) + c;
    case Opcode::mul24: return product_24<T>(form, a, b);
    case Opcode::sad: return c + (x < y ? b - a : a - b);
    case Opcode::div: return quotient(x, y);
    case Opcode::rem: return remainder(x, y);
    case Opcode::neg: return 0 - a;
    case Opcode::abs: return sign_extend(a, width<T>) < 0 ? 0 - a : a;
    case Opcode::min: return x < y ? a : b;
    case Opcode::max: return x < y ? b : a;
    case Opcode::and_: return a & b;
    case Opcode::or_: return a | b;
    case Opcode::xor_: return a ^ b;
    case Opcode::not_: return ~a;
    case Opcode::lop3: return look_up_bits(a, b, c, d);
    case Opcode::shl: return b < 64 ? a << b : 0;
    case Opcode::shr: return static_cast<Bits>(Wide{x} >> std::min<Bits>(b, 64));
    case Opcode::shf: return funnel_shift(form, a, b, c);
    case Opcode::popc: return std::popcount(a);
    case Opcode::clz: return std::countl_zero(a) - (64 - width<T>);
    case Opcode::brev: return reverse_bits(a, width<T>);
    case Opcode::bfind: return find_top_bit(form, x);
    case Opcode::bfe: return extract_field(x, b, c);
    case Opcode::bfi: return insert_field(a, b, c, d);
    case Opcode::bmsk: return field_mask(form, a, b);
    case Opcode::fns: return find_set_bit(a, b, sign_extend(c, 32));
    case Opcode::prmt: return permute_bytes(a, b, c);
    case Opcode::setp: return compare(form, x, y) ? 1 : 0;
    default: fail_internally(form.to_string() + " has no meaning");
  }
}

template <class T>
Bits compute(const Form& form, Bits a, Bits b, Bits c, Bits d) {
  return unmasked<T>(form, a, b, c, d) &
         low_bits(form.has(Modifier::wide) ? 2 * width<T> : width<T>);
}

}  // namespace

Meaning integer_meaning(ptx::Type type) {
  const bool is_signed = kind_of(type) == ptx::TypeKind::signed_integer;
  switch (bits_of(type)) {
    case 64: return is_signed ? compute<std::int64_t> : compute<std::uint64_t>;
    case 32: return is_signed ? compute<std::int32_t> : compute<std::uint32_t>;
    default: return is_signed ? compute<std::int16_t> : compute<std::uint16_t>;
  }
}

}  // namespace heddle::host
