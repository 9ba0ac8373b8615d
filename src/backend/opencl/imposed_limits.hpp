#pragma once

#include <string_view>

#include "backend/opencl/description.hpp"

namespace heddle::opencl {

constexpr const char* limits_variable = "HEDDLE_OPENCL_LIMITS";

/// Makes the device smaller, by a text such as `threads=256,f64=0`. It never makes one larger.
/// Throws `InputError` for a text that it cannot read.
void impose_limits(std::string_view text, Description& device);

}  // namespace heddle::opencl
