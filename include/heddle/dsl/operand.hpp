#pragma once

// The parameter types of the DSL's operators and functions. Their implicit constructors decide
// what may be an operand, and note the caller's line, which an operator could not do itself.

#include <utility>

#include "heddle/dsl/handle.hpp"

namespace heddle {

template <detail::Computable T>
class Val;
template <detail::Computable T>
class Var;

namespace detail {

template <class T>
class Subscript;

/// `U` is `T` or `const T`.
template <class U, class T>
concept MaybeConst = std::same_as<std::remove_const_t<U>, T>;

/// A C++ value that stands for a `T`.
template <class T>
struct Constant : Source {
  template <std::same_as<T> U>
  constexpr Constant(U number, CallSite line = CallSite::here()) : Source{constant(number), line} {}
  template <LiteralFor<T> U>
  consteval Constant(U number, CallSite line = CallSite::here())
      : Source{constant(literal_as<T>(number)), line} {}
};

/// Anything that can be read as a `T`. It repeats the constructors of `Constant` because g++ 12
/// cannot inherit a `consteval` one.
template <class T>
struct In : Source {
  template <std::same_as<T> U>
  constexpr In(U number, CallSite line = CallSite::here()) : Source{constant(number), line} {}
  template <LiteralFor<T> U>
  consteval In(U number, CallSite line = CallSite::here())
      : Source{constant(literal_as<T>(number)), line} {}
  In(const Val<T>& val, CallSite line = CallSite::here()) : Source{Unwrap::handle(val), line} {}
  In(const Var<T>& var, CallSite line = CallSite::here()) : Source{Unwrap::handle(var), line} {}
  template <MaybeConst<T> U>
  In(Subscript<U>&& element, CallSite line = CallSite::here())
      : Source{{}, line, &Unwrap::handle(element)} {}
};

/// Anything that can be read and written as a `T`.
template <class T>
struct InOut : Source {
  InOut(Var<T>& var, CallSite line = CallSite::here()) : Source{Unwrap::handle(var), line} {}
  InOut(Subscript<T>&& element, CallSite line = CallSite::here())
      : Source{{}, line, &Unwrap::handle(element)} {}
};

template <Computable T>
T operand_type(T);
template <class T>
T operand_type(const Val<T>&);
template <class T>
T operand_type(const Var<T>&);
template <class T>
std::remove_const_t<T> operand_type(Subscript<T>&&);

/// The type that an argument of type `A&&` is read as.
template <class A>
using TypeOf = decltype(operand_type(std::declval<A>()));

/// A `Val`, a `Var`, `p[i]` or a C++ number.
template <class A>
concept Readable = requires { typename TypeOf<A>; };
/// A `Val`, a `Var` or `p[i]`.
template <class A>
concept Traced = Readable<A> && !Computable<std::remove_cvref_t<A>>;
template <class A>
concept TracedNumber = Traced<A> && Summable<TypeOf<A>>;
template <class A>
concept TracedFloat = TracedNumber<A> && !Integer<TypeOf<A>>;
template <class A>
concept TracedWord = Traced<A> && Word<TypeOf<A>>;

template <Readable A>
Source source_of(A&& operand, CallSite site) {
  return In<TypeOf<A>>(std::forward<A>(operand), site);
}

/// An index or a shift count: an integer of any type.
struct AnyInteger : Source {
  template <Readable A>
    requires Integer<TypeOf<A>>
  AnyInteger(A&& operand, CallSite line = CallSite::here())
      : Source(source_of(std::forward<A>(operand), line)) {}
};

/// A function, borrowed for the length of one call. `std::function` is slow to compile.
template <class Result, class... Arguments>
class Callback {
 public:
  template <class Function>
    requires(!std::same_as<Function, Callback>)
  Callback(const Function& function)
      : function_(&function), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Function*>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace detail
}  // namespace heddle
