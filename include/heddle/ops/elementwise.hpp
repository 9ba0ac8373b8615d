#pragma once

// Each of these may work in place: the output may be the very view that is an input.

#include "heddle/ops/operation.hpp"

namespace heddle::detail {

/// A stream and the caller's line, for calls whose last parameters leave no room for a `CallSite`.
struct StreamAt {
  StreamAt(const Stream& given, CallSite line = CallSite::here()) : stream(given), site(line) {}
  const Stream& stream;
  CallSite site;
};

}  // namespace heddle::detail

namespace heddle::ops {

/// y = alpha x + y.
void axpy(const Stream& stream, double alpha, const AnyView& x, const AnyView& y,
          CallSite site = CallSite::here());

void relu(const Stream& stream, const AnyView& x, const AnyView& out,
          CallSite site = CallSite::here());
void sigmoid(const Stream& stream, const AnyView& x, const AnyView& out,
             CallSite site = CallSite::here());
void tanh(const Stream& stream, const AnyView& x, const AnyView& out,
          CallSite site = CallSite::here());
/// The erf form.
void gelu(const Stream& stream, const AnyView& x, const AnyView& out,
          CallSite site = CallSite::here());
void silu(const Stream& stream, const AnyView& x, const AnyView& out,
          CallSite site = CallSite::here());

/// out = function(inputs...), as one kernel. The inputs broadcast to the shape of `out`.
template <class F, Element Out, Element... In>
void map(detail::StreamAt at, F function, const View<Out>& out, const View<In>&... inputs) {
  find("map").dispatch(
      at.stream,
      {{"function", Function::of<Computed<Out>, Computed<In>...>(std::move(function))},
       {"inputs", Value::Views{inputs...}},
       {"out", out}},
      at.site);
}

}  // namespace heddle::ops
