#pragma once

// Splitting a length into the radices of its passes, and those into the radices of their stages.

#include <cstdint>
#include <vector>

namespace heddle::ops::fourier {

/// The most numbers in one butterfly.
inline constexpr int largest_radix = 16;

/// Whether no prime factor is too large for a butterfly.
[[nodiscard]] bool is_smooth(std::int64_t length);

/// Few and even factors of a smooth length, the largest first. Only a prime may exceed `limit`.
[[nodiscard]] std::vector<int> even_factors(std::int64_t length, int limit);

/// Likewise, but each is one butterfly or the power of one prime, so that few serve all lengths.
[[nodiscard]] std::vector<int> prime_power_factors(std::int64_t length, int limit);

}  // namespace heddle::ops::fourier
