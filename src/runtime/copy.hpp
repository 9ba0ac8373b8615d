#pragma once

// Copies and fills of views of any layout, checked and made into a queue's commands. Host memory
// is in C order and has the view's size. Nothing between a view's elements is written.

#include <cstddef>
#include <span>

#include "runtime/stream_state.hpp"

namespace heddle::runtime {

/// Has finished with `from` when it returns.
void upload(detail::StreamState& stream, std::span<const std::byte> from, const detail::Region& to,
            CallSite site);

/// Waits for the stream.
void download(detail::StreamState& stream, const detail::Region& from, std::span<std::byte> to,
              CallSite site);

void copy(detail::StreamState& stream, const detail::Region& from, const detail::Region& to,
          CallSite site);

/// `value` is one element.
void fill(detail::StreamState& stream, const detail::Region& view, std::span<const std::byte> value,
          CallSite site);

}  // namespace heddle::runtime
