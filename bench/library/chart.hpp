#pragma once

#include <span>
#include <string>
#include <string_view>

#include "table.hpp"

namespace heddle::bench {

/// SVG: for each row that had a peer, a bar as long as its ratio, and a mark at its target.
[[nodiscard]] std::string chart(std::string_view title, std::span<const Standing> standings);

}  // namespace heddle::bench
