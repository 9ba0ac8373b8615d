#pragma once

#include "heddle/dsl/value.hpp"

namespace heddle {
namespace detail {

/// Beside the operand `A`, which sets the type: any operand, or only a C++ number.
template <class A>
using Like = In<TypeOf<A>>;
template <class A>
using ConstantLike = Constant<TypeOf<A>>;

/// Applies `operation` to operands that are `Source`s already, and to `A`.
template <class A, class... Operands>
Val<TypeOf<A>> call(Operation operation, CallSite site, Operands&&... operands) {
  const auto as_source = [site]<class B>(B&& operand) -> Source {
    if constexpr (Readable<B>) {
      return source_of(std::forward<B>(operand), site);
    } else {
      return operand;
    }
  };
  return Val<TypeOf<A>>(operate(operation, {as_source(std::forward<Operands>(operands))...}));
}

}  // namespace detail

// A function of several operands has an overload for each place where the first traced one can
// stand, because a literal before it must reach its `consteval` check unforwarded.

/// The lesser of the two. A NaN loses to a number, and -0 is less than +0.
template <detail::TracedNumber A>
auto min(A&& a, detail::Like<A> b) {
  return detail::call<A>(detail::Operation::min, b.site, std::forward<A>(a), b);
}
template <detail::TracedNumber B>
auto min(detail::ConstantLike<B> a, B&& b) {
  return detail::call<B>(detail::Operation::min, a.site, a, std::forward<B>(b));
}

/// The greater of the two. A NaN loses to a number, and +0 is greater than -0.
template <detail::TracedNumber A>
auto max(A&& a, detail::Like<A> b) {
  return detail::call<A>(detail::Operation::max, b.site, std::forward<A>(a), b);
}
template <detail::TracedNumber B>
auto max(detail::ConstantLike<B> a, B&& b) {
  return detail::call<B>(detail::Operation::max, a.site, a, std::forward<B>(b));
}

/// `a` where `condition` holds, else `b`. Both are computed, and loaded, in every thread.
template <detail::Traced A>
auto select(detail::In<bool> condition, A&& a, detail::Like<A> b) {
  return detail::call<A>(detail::Operation::select, b.site, condition, std::forward<A>(a), b);
}
template <detail::Traced B>
auto select(detail::In<bool> condition, detail::ConstantLike<B> a, B&& b) {
  return detail::call<B>(detail::Operation::select, a.site, condition, a, std::forward<B>(b));
}
template <detail::Computable T>
Val<T> select(detail::In<bool> condition, T a, T b) {
  return detail::call<T>(detail::Operation::select, condition.site, condition, a, b);
}

/// `a * b + c`, rounded once. Nothing else is fused.
template <detail::TracedFloat A>
auto fma(A&& a, detail::Like<A> b, detail::Like<A> c) {
  return detail::call<A>(detail::Operation::fma, b.site, std::forward<A>(a), b, c);
}
template <detail::TracedFloat B>
auto fma(detail::ConstantLike<B> a, B&& b, detail::Like<B> c) {
  return detail::call<B>(detail::Operation::fma, a.site, a, std::forward<B>(b), c);
}
template <detail::TracedFloat C>
auto fma(detail::ConstantLike<C> a, detail::ConstantLike<C> b, C&& c) {
  return detail::call<C>(detail::Operation::fma, a.site, a, b, std::forward<C>(c));
}

/// The magnitude of `a` with the sign of `b`.
template <detail::TracedFloat A>
auto copysign(A&& a, detail::Like<A> b) {
  return detail::call<A>(detail::Operation::copysign, b.site, std::forward<A>(a), b);
}
template <detail::TracedFloat B>
auto copysign(detail::ConstantLike<B> a, B&& b) {
  return detail::call<B>(detail::Operation::copysign, a.site, a, std::forward<B>(b));
}

/// The most negative integer stays as it is.
template <detail::TracedNumber A>
  requires(!std::is_unsigned_v<detail::TypeOf<A>>)
auto abs(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::abs, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto sqrt(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::sqrt, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto floor(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::floor, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto ceil(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::ceil, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto trunc(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::trunc, site, std::forward<A>(a));
}

/// The nearest whole number; of two, the even one.
template <detail::TracedFloat A>
auto rint(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::rint, site, std::forward<A>(a));
}

// These are within 4 ulp for every argument, have C's special values, and give the same bits on
// every device.

template <detail::TracedFloat A>
auto exp(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::exp, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto log(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::log, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto sin(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::sin, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto cos(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::cos, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto tanh(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::tanh, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto erf(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::erf, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto erfc(A&& a, CallSite site = CallSite::here()) {
  return detail::call<A>(detail::Operation::erfc, site, std::forward<A>(a));
}

template <detail::TracedFloat A>
auto pow(A&& a, detail::Like<A> b) {
  return detail::call<A>(detail::Operation::pow, b.site, std::forward<A>(a), b);
}
template <detail::TracedFloat B>
auto pow(detail::ConstantLike<B> a, B&& b) {
  return detail::call<B>(detail::Operation::pow, a.site, a, std::forward<B>(b));
}

/// The hardware's approximations. Their last bits differ from one device to another.
namespace fast {

Val<float> divide(detail::In<float> a, detail::In<float> b);
Val<float> rcp(detail::In<float> a);
Val<float> sqrt(detail::In<float> a);
Val<float> rsqrt(detail::In<float> a);
Val<float> exp2(detail::In<float> a);
Val<float> exp(detail::In<float> a);
Val<float> log2(detail::In<float> a);
Val<float> log(detail::In<float> a);
Val<float> sin(detail::In<float> a);
Val<float> cos(detail::In<float> a);
/// Needs sm_75.
Val<float> tanh(detail::In<float> a);

}  // namespace fast
}  // namespace heddle
