#pragma once

// NVRTC has no standard library. These headers give what device code uses of it.

#include <map>
#include <string>
#include <string_view>

namespace heddle::nvrtc {

/// Whose `int64_t` a source gets: `long`, as with nvcc, or `long long`, as libcu++ has under NVRTC.
enum class Integers { host, nvrtc };

/// From a name to its text.
[[nodiscard]] std::map<std::string, std::string> standard_headers(
    Integers integers = Integers::host);

/// The one among them that has what nvcc declares in every source.
inline constexpr std::string_view implicit_header = "heddle/std/implicit";

extern const std::string_view math_header;
extern const std::string_view limits_header;
extern const std::string_view type_traits_header;

}  // namespace heddle::nvrtc
