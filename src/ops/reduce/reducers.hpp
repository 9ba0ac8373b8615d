#pragma once

// Each gives a `Reduction` its name, kernel, types and operands.

#include "ops/reduce/reduction.hpp"

namespace heddle::ops {

[[nodiscard]] Reduction summing(ElementType element);
[[nodiscard]] Reduction averaging(ElementType element, Size count);
/// The mean of finite numbers, rounded once.
[[nodiscard]] Reduction centring(ElementType element, Size count);
/// The standard deviation, about that centre.
[[nodiscard]] Reduction deviating(ElementType element, Size count, double ddof);
/// The sum of e^(x - centre), where the centre is the maximum.
[[nodiscard]] Reduction summing_exponentials(ElementType element);

enum class Extreme : std::uint8_t { least, greatest };
[[nodiscard]] Reduction seeking(ElementType element, Extreme extreme);
[[nodiscard]] Reduction locating(ElementType element, Extreme extreme);

[[nodiscard]] Reduction combining(ElementType element, const Function& combine,
                                  const Function& identity);

}  // namespace heddle::ops
