#pragma once

// Small pieces of the library's kernels.

#include <cstdint>

#include "heddle/dsl/control.hpp"
#include "heddle/dsl/convert.hpp"
#include "heddle/dsl/math.hpp"
#include "heddle/dsl/threads.hpp"
#include "heddle/ops/operands.hpp"

namespace heddle::ops {

using Index = Val<std::int64_t>;

[[nodiscard]] inline Index constant_index(std::int64_t value) { return value; }
[[nodiscard]] inline Index block_number() { return cast<std::int64_t>(block_index().x); }
[[nodiscard]] inline Index thread_number() { return cast<std::int64_t>(thread_index().x); }

/// How many tiles cover `count`.
[[nodiscard]] inline Index tiles_of(const Index& count, std::int64_t tile) {
  return (count + (tile - 1)) / tile;
}

/// Whether the size `name` may end inside a tile.
[[nodiscard]] inline bool is_ragged(const Operands& in, std::string_view name, std::int64_t tile) {
  const std::optional<std::int64_t> size = in.known_size(name);
  return !size || *size % tile != 0;
}

/// A bounds check, which leaves no trace unless it is needed.
template <class Condition, class Body>
void guarded(bool is_needed, const Condition& condition, const Body& body) {
  if (is_needed) {
    when(condition(), body);
  } else {
    body();
  }
}

[[nodiscard]] inline Reuse reuse_of(const Operands& in) {
  return in.flag("streams") ? Reuse::unlikely : Reuse::likely;
}

/// The larger, or a NaN if either is one. The DSL's `max` would drop it.
template <class T>
[[nodiscard]] Val<T> max_or_nan(const Val<T>& a, const Val<T>& b) {
  const Val larger = select(b > a, b, a);
  if constexpr (std::floating_point<T>) return select(b == b, larger, b);  // NOLINT(*-redundant-*)
  return larger;
}

template <class T>
[[nodiscard]] Val<T> min_or_nan(const Val<T>& a, const Val<T>& b) {
  const Val smaller = select(b < a, b, a);
  if constexpr (std::floating_point<T>) return select(b == b, smaller, b);  // NOLINT(*-redundant-*)
  return smaller;
}

/// Combines neighbours, then the neighbouring results, and so on.
template <class T, class Combine>
[[nodiscard]] T combine_pairwise(std::span<const T> values, const Combine& combine) {
  if (values.size() == 1) return values.front();
  const T first = combine_pairwise(values.first(values.size() / 2), combine);
  return combine(first, combine_pairwise(values.subspan(values.size() / 2), combine));
}

}  // namespace heddle::ops
