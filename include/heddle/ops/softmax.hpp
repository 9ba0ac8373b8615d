#pragma once

#include "heddle/stream.hpp"

namespace heddle::ops {

struct SoftmaxOptions {
  int axis = -1;
};

/// `out` may be the very view `x`.
void softmax(const Stream& stream, const AnyView& x, const AnyView& out,
             SoftmaxOptions options = {}, CallSite site = CallSite::here());
void log_softmax(const Stream& stream, const AnyView& x, const AnyView& out,
                 SoftmaxOptions options = {}, CallSite site = CallSite::here());

}  // namespace heddle::ops
