#pragma once

// For `float` and `double`. Like the DSL's own functions, these give the same bits on every device.

#include "heddle/dsl/value.hpp"

namespace heddle::ops {

/// e^x for x ≤ 0 or a NaN, in fewer instructions than `exp`.
[[nodiscard]] Val<float> exp_below_zero(const Val<float>& x);
[[nodiscard]] Val<double> exp_below_zero(const Val<double>& x);

template <class T>
struct Activations {
  [[nodiscard]] static Val<T> relu(const Val<T>& x);
  [[nodiscard]] static Val<T> sigmoid(const Val<T>& x);
  [[nodiscard]] static Val<T> tanh(const Val<T>& x);
  [[nodiscard]] static Val<T> gelu(const Val<T>& x);
  [[nodiscard]] static Val<T> silu(const Val<T>& x);
};

}  // namespace heddle::ops
