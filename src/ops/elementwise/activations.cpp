#include "ops/elementwise/activations.hpp"

#include <array>
#include <numbers>
#include <span>

#include "heddle/dsl/convert.hpp"
#include "heddle/dsl/math.hpp"

namespace heddle::ops {
namespace {

using Float = Val<float>;

/// The lowest power first, and each times `scale`.
Float polynomial(const Float& x, std::span<const float> coefficients, float scale = 1) {
  if (coefficients.size() == 1) return coefficients.front() * scale;
  return fma(polynomial(x, coefficients.subspan(1), scale), x, coefficients.front() * scale);
}

/// Below this, e^x rounds to zero. Lanes that are past it compute with zero instead, because
/// underflow is slow on processors.
constexpr float exp_limit = -104;

/// e^x is `fraction` times `power`. They are apart so that a factor can go in before a subnormal
/// result is rounded.
struct Exponential {
  Float fraction, power;
};

/// `rough` is x, between `exp_limit` and 0, and `plus(a, b)` gives x + ab with one rounding.
template <class Plus>
Exponential exponential(const Float& rough, const Plus& plus) {
  constexpr std::array series{1.0f,           1.0f,           0x1.fffffep-2f, 0x1.5554aep-3f,
                              0x1.555722p-5f, 0x1.1228ccp-7f, 0x1.6b6536p-10f};
  constexpr std::array ln_two{0x1.62e4p-1f, 0x1.7f7d1cp-20f};
  // Adding this leaves the exponent field of 2^(n + 64) in the low bits, which is normal for every
  // n.
  constexpr float rounder = 0x1.8p23f + 127 + 64;
  const Float rounded = fma(rough, std::numbers::log2e_v<float>, rounder);
  const Float n = rounded - rounder;
  const Float rest = fma(n, -ln_two[1], plus(n, -ln_two[0]));
  return {polynomial(rest, series, 0x1p-64f), bit_cast<float>(bit_cast<unsigned>(rounded) << 23)};
}

/// t Q(t) for t ≥ 0, where Q is the upper tail of the normal distribution.
Float weighted_tail(const Float& magnitude) {
  // Q(t) e^(t²/2) up to 14.6, to 3.2e-8: fitted by reweighted least squares at Chebyshev nodes.
  constexpr std::array above{0.5f, 0x1.c04e0cp-2f, 0x1.7674ecp-3f, 0x1.4bb69ep-5f, 0x1.0c3ea4p-8f};
  constexpr std::array below{1.0f,           0x1.ac6934p0f,  0x1.336f86p0f,
                             0x1.dfa9c4p-2f, 0x1.9fc488p-4f, 0x1.5030dep-7f};
  const Float t = select(magnitude > 14.42f, 0, magnitude);
  const Float half = t * -0.5f;
  const auto [fraction, power] =
      exponential(half * t, [&](const Float& n, float factor) { return fma(half, t, n * factor); });
  const Float scaled = polynomial(t, above) * t / polynomial(t, below);
  return scaled * power * fraction;
}

Val<double> weighted_tail(const Val<double>& magnitude) {
  constexpr std::array root_half{0x1.6a09e667f3bcdp-1, -0x1.bdd3413b26456p-55};
  const Val t = select(magnitude > 39, 0, magnitude);
  const Val z = t * root_half[0];
  // erfc multiplies the rounding error of its argument by about 2z, which is undone here.
  const Val lost = fma(t, root_half[1], fma(t, root_half[0], -z));
  const Val tail = erfc(z) * (t * 0.5);
  return fma(tail, lost * z * -2, tail);
}

}  // namespace

Val<float> exp_below_zero(const Val<float>& x) {
  const Val vanishes = x < exp_limit;
  const Float safe = select(vanishes, 0, x);
  const auto [fraction, power] =
      exponential(safe, [&](const Float& n, float factor) { return fma(n, factor, safe); });
  return select(vanishes, 0, fraction * power);
}

Val<double> exp_below_zero(const Val<double>& x) { return exp(x); }

template <class T>
Val<T> Activations<T>::relu(const Val<T>& x) {
  return select(x < 0, 0, x);
}

template <class T>
Val<T> Activations<T>::sigmoid(const Val<T>& x) {
  const Val small = exp_below_zero(-abs(x));
  return select(x < 0, small, 1) / (small + 1);
}

template <class T>
Val<T> Activations<T>::tanh(const Val<T>& x) {
  return heddle::tanh(x);
}

template <class T>
Val<T> Activations<T>::gelu(const Val<T>& x) {
  return relu(x) - weighted_tail(abs(x));
}

// x e^x is still a normal number where e^x is not, so the exponential goes in as two roots.
template <class T>
Val<T> Activations<T>::silu(const Val<T>& x) {
  const Val root = exp_below_zero(abs(x) * T{-0.5});
  const Val below_zero = select(root == 0, -1, x) * root * root;
  return select(x < 0, below_zero, x) / fma(root, root, 1);
}

template struct Activations<float>;
template struct Activations<double>;

}  // namespace heddle::ops
