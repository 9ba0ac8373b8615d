#include "ops/fft/exchange.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace heddle::ops::fourier {
namespace {

constexpr int bytes_in_a_pass = 128;

/// The extra passes over the banks, when each thread reaches for its first butterfly.
template <class Address>
int conflicts(const Deal& deal, int butterflies, int banks, const Address& address) {
  const int threads = deal.columns * deal.threads;
  int total = 0;
  for (int first = 0; first < threads; first += banks) {
    std::array<int, 32> demands{};
    for (int thread = first; thread < std::min(first + banks, threads); ++thread) {
      const int butterfly = deal.place_of(thread);
      if (butterfly < butterflies) ++demands[address(deal.column_of(thread), butterfly) % banks];
    }
    total += std::max(std::ranges::max(demands) - 1, 0);
  }
  return total;
}

}  // namespace

Exchange lay_out(Exchange stage, const ExchangeNeeds& needs) {
  const int banks = bytes_in_a_pass / needs.element_bytes;
  const bool is_along_rows = needs.writers.is_along_rows;
  const int columns = needs.writers.columns;
  const int next_butterflies = stage.butterflies * stage.radix / needs.next_radix;
  Exchange best;
  int fewest = std::numeric_limits<int>::max();
  for (int inner_padding = 0; inner_padding < banks && fewest > 0; ++inner_padding) {
    const int pitch = (is_along_rows ? stage.butterflies : columns) + inner_padding;
    stage.column_stride = is_along_rows ? pitch : 1;
    stage.butterfly_stride = is_along_rows ? 1 : pitch;
    const int of_writes = conflicts(needs.writers, stage.butterflies, banks,
                                    [&](int column, int i) { return stage.written(column, i); });
    for (int padding = 0; padding < banks && of_writes < fewest; ++padding) {
      stage.digit_stride = pitch * (is_along_rows ? columns : stage.butterflies) + padding;
      if (stage.size() > needs.room) break;
      const int all =
          of_writes + conflicts(needs.readers, next_butterflies, banks,
                                [&](int column, int i) { return stage.read(column, i); });
      if (all < fewest) best = stage;
      fewest = std::min(fewest, all);
    }
  }
  return best;
}

}  // namespace heddle::ops::fourier
