#include "ops/fft/planner.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "ops/fft/factors.hpp"
#include "ops/fft/tables.hpp"

namespace heddle::ops::fourier {
namespace {

/// A size that follows from `n`. Kernels always know of a 1, since that changes their shape.
Size like(Size n, std::int64_t value) {
  return n.is_fixed() ? Size::fixed(value) : Size::variable(value).or_fixed(1);
}

}  // namespace

Planner::Planner(Plan& plan, ElementType type, bool is_cpu_shaped)
    : plan_(plan),
      type_(type),
      is_cpu_shaped_(is_cpu_shaped),
      variant_(is_cpu_shaped ? cpu_variant(plan.device(), type)
                             : gpu_variant(plan.device(), type)) {}

void Planner::transform(const Axis& axis, Signal source, Signal target) {
  source.swaps = target.swaps = axis.is_inverse;
  Pass ends{.source = std::move(source),
            .target = std::move(target),
            .n = axis.n,
            .divides_by_n = axis.is_inverse};
  if (is_smooth(axis.n.value())) return launch_passes(axis, ends);
  convolve(axis, std::move(ends));
}

std::vector<int> Planner::radices_of(const Axis& axis) const {
  const auto split = axis.n.is_fixed() ? even_factors : prime_power_factors;
  std::vector<int> as_rows = split(axis.n.value(), variant_.longest_row);
  if (axis.inner.value() == 1 && as_rows.size() == 1) return as_rows;
  return split(axis.n.value(), variant_.longest_column);
}

void Planner::launch_passes(const Axis& axis, const Pass& ends) {
  const std::vector<int> radices = radices_of(axis);
  Signal source = ends.source;
  std::int64_t done = 1;
  for (const int radix : radices) {
    const std::int64_t remaining = axis.n.value() / done / radix;
    Pass pass = remaining == 1 ? ends : Pass{.target = next_scratch(axis), .n = ends.n};
    pass.source = std::exchange(source, pass.target);
    pass.radix = radix;
    pass.outer = axis.outer;
    pass.remaining = like(axis.n, remaining);
    pass.done = like(axis.n, done);
    pass.inner = axis.inner.or_fixed(1);
    if (radices.size() == 1 && !pass.source.chirp && !pass.target.chirp) {
      // The kernel is for this length alone, so it may as well know what follows from it.
      for (Size* size : {&pass.n, &pass.source.length, &pass.target.length})
        *size = size->or_fixed(radix).or_fixed(radix / 2 + 1);
    }
    variant_.launch(plan_, pass);
    done *= radix;
  }
}

void Planner::convolve(const Axis& axis, Pass ends) {
  const std::int64_t n = axis.n.value();
  if (n > std::int64_t{1} << 31) {
    plan_.refuse(fmt::format("the length {} is above 2^31, and has a prime factor above 13", n), {},
                 ErrorCode::limit_exceeded);
  }
  const auto length =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * n - 1)));
  const Axis padded{axis.outer, like(axis.n, length), axis.inner};
  const Array spectrum = plan_.table(
      fmt::format("spectrum {} {}", n, is_cpu_shaped_), {type_, {length, 2}},
      [&](Plan& filler, const Array& table) {
        const Size count = Size::variable(length);
        Planner(filler, type_, is_cpu_shaped_)
            .transform({.n = count},
                       {.array = chirp_filter(filler, type_, n, length), .length = count},
                       {.array = table, .length = count});
      });

  // The product is transformed back by a forward transform between two swaps. The second of those
  // undoes the one that ends an inverse transform.
  ends.source.chirp = ends.target.chirp = chirp_table(plan_, type_, n, length / 2);
  ends.target.swaps = !ends.target.swaps;
  if (variant_.convolves && radices_of(padded).size() == 1 && axis.inner.value() == 1) {
    ends.spectrum = spectrum;
    return launch_passes(padded, ends);
  }
  // The last pass of a transform may work in place, so the product can go into either scratch
  // array.
  Signal product = next_scratch(padded);
  product.swaps = true;
  launch_passes(padded,
                {.source = ends.source, .target = product, .n = ends.n, .spectrum = spectrum});
  if (scratch_[0]->memory != product.array.memory) std::swap(scratch_[0], scratch_[1]);
  product.swaps = false;
  ends.source = std::move(product);
  launch_passes(padded, ends);
}

Signal Planner::next_scratch(const Axis& axis) {
  std::swap(scratch_[0], scratch_[1]);
  const std::int64_t count = 2 * (axis.outer * axis.n * axis.inner).value();
  if (!scratch_[0] || scratch_[0]->size() < count) scratch_[0] = plan_.scratch({type_, {count}});
  return {.array = *scratch_[0], .length = axis.n};
}

}  // namespace heddle::ops::fourier
