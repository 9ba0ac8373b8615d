#include "ops/fft/factors.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace heddle::ops::fourier {
namespace {

constexpr std::array primes{13, 11, 7, 5, 3, 2};

/// The largest power of `prime` that divides `length`.
std::int64_t power_in(std::int64_t length, int prime) {
  std::int64_t power = 1;
  for (; length % prime == 0; length /= prime) power *= prime;
  return power;
}

/// Gives each prime in turn to the smallest of `count` factors; none if that passes the limit.
std::vector<int> deal_primes(std::int64_t length, int limit, std::size_t count) {
  std::vector<int> factors(count, 1);
  for (const int prime : primes) {
    for (; length % prime == 0; length /= prime) {
      int& smallest = *std::ranges::min_element(factors);
      if (smallest > 1 && smallest * prime > limit) return {};
      smallest *= prime;
    }
  }
  return factors;
}

}  // namespace

bool is_smooth(std::int64_t length) {
  for (const int prime : primes) length /= power_in(length, prime);
  return length == 1;
}

std::vector<int> even_factors(std::int64_t length, int limit) {
  std::vector<int> factors;
  for (std::size_t count = 1; factors.empty(); ++count) factors = deal_primes(length, limit, count);
  std::ranges::sort(factors, std::greater<>());
  return factors;
}

std::vector<int> prime_power_factors(std::int64_t length, int limit) {
  if (length == 1) return {1};
  std::vector<int> factors;
  for (const int prime : primes) {
    if (length % prime != 0) continue;
    const std::vector<int> own = even_factors(power_in(length, prime), limit);
    factors.insert(factors.end(), own.begin(), own.end());
  }
  std::ranges::sort(factors, std::greater<>());
  while (factors.size() > 1 && factors.end()[-2] * factors.back() <= largest_radix) {
    factors.end()[-2] *= factors.back();
    factors.pop_back();
    std::ranges::sort(factors, std::greater<>());
  }
  return factors;
}

}  // namespace heddle::ops::fourier
