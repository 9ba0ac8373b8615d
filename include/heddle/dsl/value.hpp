#pragma once

#include "heddle/dsl/operators.hpp"

namespace heddle {

/// A value of each thread, which never changes. `T` is `bool`, a number or a `Packed` pair.
template <detail::Computable T>
class Val : public detail::Operators<T> {
 public:
  template <std::same_as<T> U>
  constexpr Val(U number) : handle_(detail::constant(number)) {}
  template <detail::LiteralFor<T> U>
  consteval Val(U number) : handle_(detail::constant(detail::literal_as<T>(number))) {}
  /// What the variable holds now.
  Val(const Var<T>& var, CallSite site = CallSite::here())
      : handle_(detail::snapshot(detail::source_of(var, site))) {}
  /// Loads `p[i]`.
  template <detail::MaybeConst<T> U>
  Val(detail::Subscript<U>&& element, CallSite site = CallSite::here())
      : handle_(detail::snapshot(detail::source_of(std::move(element), site))) {}
  explicit Val(detail::Value handle) : handle_(handle) {}

  Val(const Val&) = default;
  /// A value cannot change: use a `Var`.
  void operator=(const Val&) = delete;

 private:
  friend detail::Unwrap;
  detail::Value handle_;
};

template <detail::Readable A>
Val(A&&) -> Val<detail::TypeOf<A>>;

/// A register of each thread. A copy is another register, and so is a move: one that took the
/// register along would lose a value in a swap.
template <detail::Computable T>
class Var : public detail::Operators<T> {
 public:
  /// Starts at zero.
  Var(CallSite site = CallSite::here()) : Var(T{}, site) {}
  template <detail::Readable A>
    requires std::same_as<detail::TypeOf<A>, T>
  Var(A&& initial, CallSite site = CallSite::here())  // NOLINT(*-forwarding-reference-overload)
      : handle_(detail::make_variable(detail::source_of(std::forward<A>(initial), site))) {}
  /// For `Var<float> sum(0)`.
  explicit Var(detail::Constant<T> initial) : handle_(detail::make_variable(initial)) {}
  Var(const Var& other, CallSite site = CallSite::here())
      : handle_(detail::make_variable(detail::source_of(other, site))) {}

  void operator=(detail::In<T> source) & { detail::assign({handle_, source.site}, source); }
  // Declared for temporaries alone, so that `a = b` takes the form above, which knows its line.
  void operator=(const Var&) && = delete;

 private:
  friend detail::Unwrap;
  detail::Value handle_;
};

template <detail::Readable A>
Var(A&&) -> Var<detail::TypeOf<A>>;

}  // namespace heddle
