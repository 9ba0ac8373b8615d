#pragma once

#include <string>

namespace heddle {

/// `scale<float>` for `_Z5scaleIfEvPT_`. A name that is not mangled stays as it is.
[[nodiscard]] std::string source_name(const std::string& symbol);

}  // namespace heddle
