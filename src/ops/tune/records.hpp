#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "heddle/device_info.hpp"
#include "heddle/element_type.hpp"

namespace heddle::ops {

using Dimensions = std::span<const std::pair<std::string, std::int64_t>>;

/// The variant that tuning found best for shapes like this one. `Plan::variant` ignores one that
/// the operation does not list.
[[nodiscard]] inline std::optional<std::string> tuned_variant(const DeviceInfo& /*device*/,
                                                              std::string_view /*operation*/,
                                                              ElementType /*type*/,
                                                              Dimensions /*dimensions*/) {
  return std::nullopt;
}

}  // namespace heddle::ops
