#pragma once

// Under NVRTC, a few of the toolkit's headers declare `int64_t` and its like themselves, and not as
// the host does.

#include <map>
#include <string>

#include "nvrtc/request.hpp"
#include "nvrtc/toolkit.hpp"

namespace heddle::nvrtc {

/// In-memory copies of those headers, which take the types from Heddle's `<cstdint>` instead.
[[nodiscard]] std::map<std::string, std::string> headers_with_host_integers(const Request& request,
                                                                            const Toolkit& toolkit);

}  // namespace heddle::nvrtc
