#pragma once

// Copies between a view of any layout and host memory in C order, made of a queue's plain copies.
// The view is not empty, and the host memory has its size.

#include <cstddef>
#include <span>

#include "backend/backend.hpp"
#include "heddle/detail/region.hpp"

namespace heddle::runtime {

/// Writes the view's elements and nothing between them. Refuses a view that repeats an element.
void upload(backend::Queue& queue, std::span<const std::byte> from, const detail::Region& to,
            CallSite site);

void download(backend::Queue& queue, const detail::Region& from, std::span<std::byte> to);

}  // namespace heddle::runtime
