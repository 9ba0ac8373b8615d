#pragma once

// The output has the shape of `x` without the axis, or with an extent of 1 there. A reduction of
// everything goes into any view of one element.

#include <optional>

#include "heddle/dsl/value.hpp"
#include "heddle/ops/operation.hpp"

namespace heddle::ops {

struct ReduceOptions {
  std::optional<int> axis;  ///< a negative one counts from the last; by default, everything
};

struct StddevOptions {
  std::optional<int> axis;
  double ddof = 0;  ///< the divisor is the count less this
};

/// Integers go into 64 bits, or wrap in their own type. 16-bit floats may go into `float`.
void sum(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options = {},
         CallSite site = CallSite::here());
void min(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options = {},
         CallSite site = CallSite::here());
void max(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options = {},
         CallSite site = CallSite::here());
void mean(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options = {},
          CallSite site = CallSite::here());
/// The registry's `std`.
void stddev(const Stream& stream, const AnyView& x, const AnyView& out, StddevOptions options = {},
            CallSite site = CallSite::here());
/// Into `std::int64_t`: the index of the first NaN, else of the first least element.
void argmin(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options = {},
            CallSite site = CallSite::here());
void argmax(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options = {},
            CallSite site = CallSite::here());

/// With an operator of the DSL, which must be associative and commutative, and which leaves any
/// number as it is beside `identity`.
template <class F, Element T>
void reduce(const Stream& stream, F combine, std::type_identity_t<Computed<T>> identity,
            const View<T>& x, const AnyView& out, ReduceOptions options = {},
            CallSite site = CallSite::here()) {
  using C = Computed<T>;
  Bindings arguments{{"combine", Function::of<C, C, C>(std::move(combine))},
                     {"identity", Function::of<C>([=] { return Val<C>(identity); })},
                     {"x", x},
                     {"out", out}};
  if (options.axis) arguments.push_back({"axis", *options.axis});
  find("reduce").dispatch(stream, arguments, site);
}

}  // namespace heddle::ops
