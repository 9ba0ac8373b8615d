#pragma once

#include <cstddef>

#include "runtime/stream_state.hpp"

namespace heddle::runtime {

/// Device memory from the pool, for the work that `stream` is given from now on.
[[nodiscard]] detail::Region allocate_in_order(detail::StreamState& stream,
                                               std::size_t element_bytes, const Shape& shape,
                                               CallSite site);

/// Pinned memory from the pool, of the view's shape, that the host may use at once.
[[nodiscard]] detail::Region allocate_staging(const detail::Region& view, CallSite site);

}  // namespace heddle::runtime
