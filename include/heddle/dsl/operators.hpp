#pragma once

#include "heddle/dsl/operand.hpp"

namespace heddle::detail {

/// A function that gives a predicate, to be traced later.
template <class F>
concept Condition = std::invocable<F&> && Readable<std::invoke_result_t<F&>> &&
                    std::same_as<TypeOf<std::invoke_result_t<F&>>, bool>;

/// `first`, unless it differs from `decisive`: then `second`, which is evaluated only there.
[[nodiscard]] Value short_circuit(const Source& first, bool decisive, Callback<Value> second);

/// The operators of `Val<T>`, `Var<T>` and `p[i]`. Assignments give no value, so that they cannot
/// be part of a larger expression, whose meaning would then depend on the compiler.
template <class T>
class Operators {
  using enum Operation;

  static Val<T> compute(Operation operation, std::initializer_list<Source> operands) {
    return Val<T>(operate(operation, operands));
  }
  static void update(Operation operation, const Source& target, const Source& operand) {
    assign(target, {operate(operation, {target, operand}), target.site});
  }
  static void step(Operation operation, const Source& target) {
    update(operation, target, {constant(T{1}), target.site});
  }
  // The alias puts off the need for `Val<bool>` until an operator is used.
  using Predicate = std::conditional_t<Computable<T>, Val<bool>, T>;
  static Predicate compare(Operation operation, const Source& a, const Source& b) {
    return Predicate(operate(operation, {a, b}));
  }
  template <class F>
  static Val<T> lazily(const Source& first, bool decisive, F& second) {
    return Val<T>(
        short_circuit(first, decisive, [&] { return snapshot(source_of(second(), first.site)); }));
  }

 public:
  // clang-format off
  friend Val<T> operator+(In<T> a, In<T> b) requires Summable<T> { return compute(add, {a, b}); }
  friend Val<T> operator-(In<T> a, In<T> b) requires Summable<T> { return compute(subtract, {a, b}); }
  friend Val<T> operator*(In<T> a, In<T> b) requires Summable<T> { return compute(multiply, {a, b}); }
  friend Val<T> operator/(In<T> a, In<T> b) requires Summable<T> { return compute(divide, {a, b}); }
  friend Val<T> operator%(In<T> a, In<T> b) requires Integer<T> { return compute(remainder, {a, b}); }
  friend Val<T> operator-(In<T> a) requires Summable<T> { return compute(negate, {a}); }

  friend Val<T> operator&(In<T> a, In<T> b) requires Bitwise<T> { return compute(bit_and, {a, b}); }
  friend Val<T> operator|(In<T> a, In<T> b) requires Bitwise<T> { return compute(bit_or, {a, b}); }
  friend Val<T> operator^(In<T> a, In<T> b) requires Bitwise<T> { return compute(bit_xor, {a, b}); }
  friend Val<T> operator~(In<T> a) requires Integer<T> { return compute(bit_not, {a}); }
  friend Val<T> operator!(In<T> a) requires std::same_as<T, bool> { return compute(bit_not, {a}); }

  friend Predicate operator==(In<T> a, In<T> b) requires(!PackedFloats<T>) { return compare(equal, a, b); }
  friend Predicate operator!=(In<T> a, In<T> b) requires(!PackedFloats<T>) { return compare(not_equal, a, b); }
  friend Predicate operator<(In<T> a, In<T> b) requires Numeric<T> { return compare(less, a, b); }
  friend Predicate operator>(In<T> a, In<T> b) requires Numeric<T> { return compare(greater, a, b); }
  friend Predicate operator<=(In<T> a, In<T> b) requires Numeric<T> { return compare(less_equal, a, b); }
  friend Predicate operator>=(In<T> a, In<T> b) requires Numeric<T> { return compare(greater_equal, a, b); }

  friend void operator+=(InOut<T> a, In<T> b) requires Summable<T> { update(add, a, b); }
  friend void operator-=(InOut<T> a, In<T> b) requires Summable<T> { update(subtract, a, b); }
  friend void operator*=(InOut<T> a, In<T> b) requires Summable<T> { update(multiply, a, b); }
  friend void operator/=(InOut<T> a, In<T> b) requires Summable<T> { update(divide, a, b); }
  friend void operator%=(InOut<T> a, In<T> b) requires Integer<T> { update(remainder, a, b); }
  friend void operator&=(InOut<T> a, In<T> b) requires Bitwise<T> { update(bit_and, a, b); }
  friend void operator|=(InOut<T> a, In<T> b) requires Bitwise<T> { update(bit_or, a, b); }
  friend void operator^=(InOut<T> a, In<T> b) requires Bitwise<T> { update(bit_xor, a, b); }
  friend void operator<<=(InOut<T> a, AnyInteger b) requires Integer<T> { update(shift_left, a, b); }
  friend void operator>>=(InOut<T> a, AnyInteger b) requires Integer<T> { update(shift_right, a, b); }
  friend void operator++(InOut<T> a) requires Integer<T> { step(add, a); }
  friend void operator--(InOut<T> a) requires Integer<T> { step(subtract, a); }
  friend void operator++(InOut<T> a, int) requires Integer<T> { step(add, a); }
  friend void operator--(InOut<T> a, int) requires Integer<T> { step(subtract, a); }
  // clang-format on

  /// `i < n && [&] { return x[i] > 0; }` loads `x[i]` only where `i < n`.
  template <Condition F>
    requires std::same_as<T, bool>
  friend Val<T> operator&&(In<T> a, F&& b) {
    return lazily(a, false, b);
  }
  template <Condition F>
    requires std::same_as<T, bool>
  friend Val<T> operator||(In<T> a, F&& b) {
    return lazily(a, true, b);
  }
  /// The right side has been computed already: say so with `&` or `|`, or make it a lambda.
  friend void operator&&(In<T>, In<T>) = delete;
  friend void operator||(In<T>, In<T>) = delete;
};

// A shift has the type of its left operand, whatever that of the count: `1ull << n` has 64 bits.
template <Readable A>
  requires Integer<TypeOf<A>>
Val<TypeOf<A>> operator<<(A&& a, AnyInteger count) {
  const Source shifted = source_of(std::forward<A>(a), count.site);
  return Val<TypeOf<A>>(operate(Operation::shift_left, {shifted, count}));
}
template <Readable A>
  requires Integer<TypeOf<A>>
Val<TypeOf<A>> operator>>(A&& a, AnyInteger count) {
  const Source shifted = source_of(std::forward<A>(a), count.site);
  return Val<TypeOf<A>>(operate(Operation::shift_right, {shifted, count}));
}

}  // namespace heddle::detail
