#pragma once

#include <string>

#include "heddle/ops/operation.hpp"

namespace heddle::ops {

struct GemmOptions {
  double alpha = 1;
  double beta = 0;
  bool trans_a = false;
  bool trans_b = false;
  std::string variant;  ///< by default chosen for the shape and the device
};

/// c = alpha a b + beta c. An operand with three axes is a batch, and the views' strides are the
/// leading dimensions. Where beta is 0, `c` is not read; where alpha is 0, neither are `a` and `b`.
void gemm(const Stream& stream, const AnyView& a, const AnyView& b, const AnyView& c,
          const GemmOptions& options = {}, CallSite site = CallSite::here());

/// A function that each result goes through before it is stored, and its further inputs.
struct Epilogue {
  Function function;
  std::vector<AnyView> inputs;
};

/// For a GEMM of `T`. `function` takes the result, and an element of each input. Those broadcast to
/// the shape of `c`.
template <Element T, class F, Element... In>
[[nodiscard]] Epilogue epilogue(F function, const View<In>&... inputs) {
  return {Function::of<Computed<T>, Computed<T>, Computed<In>...>(std::move(function)),
          {inputs...}};
}

/// c = epilogue(alpha a b + beta c, inputs...), in the same kernel.
void gemm(const Stream& stream, const AnyView& a, const AnyView& b, const AnyView& c,
          const GemmOptions& options, const Epilogue& epilogue, CallSite site = CallSite::here());

}  // namespace heddle::ops
