#include "backend/check/lane_functions.hpp"

#include <bit>
#include <cmath>
#include <functional>
#include <type_traits>

namespace heddle::check {
namespace {

using host::Bits;
using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

template <class T>
T read(Bits bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
Bits written(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value;
  } else {
    return static_cast<std::make_unsigned_t<T>>(value);
  }
}

/// `Operation` takes one, two or three values of type `T`.
template <class T, class Operation>
LaneFunction on(Operation /*operation*/) {
  return [](Row& result, const Row& a, const Row& b, const Row& c) {
    Row values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if constexpr (std::is_invocable_v<Operation, T>) {
        values[i] = written(Operation{}(read<T>(a[i])));
      } else if constexpr (std::is_invocable_v<Operation, T, T>) {
        values[i] = written(Operation{}(read<T>(a[i]), read<T>(b[i])));
      } else {
        values[i] = written(Operation{}(read<T>(a[i]), read<T>(b[i]), read<T>(c[i])));
      }
    }
    result = values;
  };
}

template <class T>
LaneFunction comparison(const ptx::Form& form) {
  if (form.has(Modifier::eq)) return on<T>(std::equal_to());
  if (form.has(Modifier::ne) && std::is_integral_v<T>) return on<T>(std::not_equal_to());
  if (form.has(Modifier::lt)) return on<T>(std::less());
  if (form.has(Modifier::le)) return on<T>(std::less_equal());
  if (form.has(Modifier::gt)) return on<T>(std::greater());
  return form.has(Modifier::ge) ? on<T>(std::greater_equal()) : nullptr;
}

#ifdef __x86_64__
[[gnu::target("fma")]] void multiply_add_by_instruction(Row& result, const Row& a, const Row& b,
                                                        const Row& c) {
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = written(__builtin_fmaf(read<float>(a[i]), read<float>(b[i]), read<float>(c[i])));
}
#endif

LaneFunction multiply_add() {
#ifdef __x86_64__
  // Without the instruction in the build's own target, each lane would call the C library.
  if (__builtin_cpu_supports("fma")) return multiply_add_by_instruction;
#endif
  return on<float>([](float a, float b, float c) { return std::fma(a, b, c); });
}

LaneFunction for_floats(const ptx::Form& form) {
  if (host::rounding_of(form) != RoundingMode::nearest_even) return nullptr;
  switch (form.opcode()) {
    case Opcode::add: return on<float>(std::plus());
    case Opcode::sub: return on<float>(std::minus());
    case Opcode::mul: return on<float>(std::multiplies());
    case Opcode::fma: return multiply_add();
    case Opcode::setp: return comparison<float>(form);
    default: return nullptr;
  }
}

/// `T` has the form's sign, and `U` none.
template <class T, class U = std::make_unsigned_t<T>>
LaneFunction for_integers(const ptx::Form& form) {
  constexpr U width = 8 * sizeof(U);
  const bool low = form.has(Modifier::lo);
  switch (form.opcode()) {
    case Opcode::add: return on<U>(std::plus());
    case Opcode::sub: return on<U>(std::minus());
    case Opcode::mul:
      if (form.has(Modifier::wide))
        return on<T>([](T a, T b) { return static_cast<Bits>(a) * static_cast<Bits>(b); });
      return low ? on<U>(std::multiplies()) : nullptr;
    case Opcode::mad: return low ? on<U>([](U a, U b, U c) { return a * b + c; }) : nullptr;
    case Opcode::shl: return on<U>([](U a, U b) { return b < width ? a << b : 0; });
    case Opcode::shr:
      return on<T>(
          [](T a, T b) { return static_cast<U>(b) < width ? a >> b : a >> (width - 1) >> 1; });
    case Opcode::setp: return comparison<T>(form);
    default: return nullptr;
  }
}

LaneFunction for_conversion(const ptx::Form& form) {
  const Type from = form.second_type();
  if (form.type() == Type::s64 && from == Type::s32)
    return on<std::int32_t>([](std::int32_t a) { return std::int64_t{a}; });
  const bool keeps_a_word = (form.type() == Type::u64 && from == Type::u32) ||
                            (form.type() == Type::u32 && from == Type::u64);
  return keeps_a_word ? on<std::uint32_t>([](std::uint32_t a) { return a; }) : nullptr;
}

}  // namespace

LaneFunction lane_function_for(const ptx::Form& form) {
  if (form.has(Modifier::sat) || form.has(Modifier::ftz)) return nullptr;
  switch (form.opcode()) {
    case Opcode::mov: return on<Bits>([](Bits a) { return a; });
    case Opcode::selp: return on<Bits>([](Bits a, Bits b, Bits c) { return c != 0 ? a : b; });
    case Opcode::and_: return on<Bits>(std::bit_and());
    case Opcode::or_: return on<Bits>(std::bit_or());
    case Opcode::xor_: return on<Bits>(std::bit_xor());
    case Opcode::cvt: return for_conversion(form);
    default: break;
  }
  switch (form.type()) {
    case Type::f32: return for_floats(form);
    case Type::s32: return for_integers<std::int32_t>(form);
    case Type::s64: return for_integers<std::int64_t>(form);
    case Type::u32:
    case Type::b32: return for_integers<std::uint32_t>(form);
    case Type::u64:
    case Type::b64: return for_integers<std::uint64_t>(form);
    default: return nullptr;
  }
}

}  // namespace heddle::check
