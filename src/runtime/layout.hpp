#pragma once

// Where the elements of views lie. No view here is empty.

#include "backend/backend.hpp"
#include "heddle/detail/region.hpp"

namespace heddle::runtime {

/// The longest runs and the fewest axes that copy between views of one shape, without the places.
[[nodiscard]] backend::Copy plan_copy(const detail::Region& from, const detail::Region& to);

/// Whether two of its indices name one element.
[[nodiscard]] bool repeats_elements(const detail::Region& view);

/// Whether the bytes from the first element to the last of one reach into those of the other.
[[nodiscard]] bool may_overlap(const detail::Region& first, const detail::Region& second);

}  // namespace heddle::runtime
