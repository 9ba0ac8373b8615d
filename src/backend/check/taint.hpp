#pragma once

#include <array>

#include "backend/check/shadow.hpp"
#include "backend/host/code.hpp"

namespace heddle::check {

using host::Bits;

/// Which bits of a value are undefined, and why.
struct Taint {
  Bits undefined = 0;
  OriginId origin = 0;

  [[nodiscard]] bool is_computed() const { return undefined != 0 && (origin & 1) != 0; }
};

/// That of a compute step's result, which has `bits` bits. Bits that are only moved about are
/// followed one by one, so that a field beside padding stays defined.
[[nodiscard]] Taint propagate(const host::Step& step, const std::array<Bits, 4>& values,
                              const std::array<Taint, 4>& taints, int bits);

}  // namespace heddle::check
