#pragma once

// What the typed classes hold, and hand to the tracer. Nothing here is a template of any size, so
// that kernels compile quickly.

#include <cstdint>
#include <initializer_list>

#include "heddle/dsl/scalar.hpp"
#include "heddle/location.hpp"

namespace heddle::detail {

/// A constant, or one of the values of a kernel that is being traced.
struct Value {
  ptx::Type type{};
  std::uint64_t kernel = 0;   ///< the serial number of the trace; 0 for a constant
  std::uint64_t payload = 0;  ///< the value's number in that trace, or the constant's bits

  [[nodiscard]] constexpr bool is_constant() const { return kernel == 0; }
};

template <Computable T>
constexpr Value constant(T value) {
  return {traced_type<T>(), 0, constant_bits(value)};
}

/// An address. Its constant part is kept apart, to become the offset of a load or a store.
struct Pointer {
  Value base;
  std::int64_t offset = 0;
  ptx::Space space{};
};

/// `pointer[index]`, not yet read or written.
struct Place {
  Pointer pointer;
  Value index;
  ptx::Type type{};
};

/// An operand and the line that uses it. A variable or a place is read by the operation itself,
/// so the order in which C++ evaluates operands does not matter.
struct Source {
  Value value;
  CallSite site;
  const Place* place = nullptr;  ///< stands for `value`, if set
};

// clang-format off
enum class Operation : std::uint8_t {
  add, subtract, multiply, divide, remainder, negate, abs, min, max,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right,
  equal, not_equal, less, less_equal, greater, greater_equal, select,
  fma, sqrt, floor, ceil, trunc, rint, copysign,
  exp, log, sin, cos, tanh, erf, erfc, pow,
  fast_divide, fast_rcp, fast_sqrt, fast_rsqrt, fast_exp2, fast_log2, fast_sin, fast_cos, fast_tanh,
};
// clang-format on

[[nodiscard]] Value operate(Operation operation, std::initializer_list<Source> operands);

/// What `source` holds now, as a value that never changes.
[[nodiscard]] Value snapshot(const Source& source);
[[nodiscard]] Value make_variable(const Source& initial);
/// `target` is a variable or a place.
void assign(const Source& target, const Source& source);

/// `source` as the index of a `Place`.
[[nodiscard]] Value index_of(const Source& source);

/// Lets the DSL's functions reach what its classes hold.
struct Unwrap {
  template <class Holder>
  static constexpr const auto& handle(const Holder& holder) {
    return holder.handle_;
  }
};

}  // namespace heddle::detail
