#pragma once

#include <span>
#include <string>
#include <string_view>

namespace heddle::ops {

/// A remedy for an unknown `name`: the nearest of `known` if one is near, and then all of them.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string> known);

}  // namespace heddle::ops
