#pragma once

#include <span>

#include "dsl/tracer.hpp"
#include "heddle/dsl/text.hpp"

namespace heddle::detail {

/// Throws unless every device can print `format`, and its conversions fit the arguments.
void check_format(const Tracer& tracer, std::string_view format, std::span<const Insert> arguments);

}  // namespace heddle::detail
