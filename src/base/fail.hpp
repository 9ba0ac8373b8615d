#pragma once

#include <string>

#include "heddle/error.hpp"

namespace heddle {

/// Throws the subclass of `Error` that `code` belongs to.
[[noreturn]] void fail(ErrorCode code, std::string cause, ErrorDetails details = {});

/// Throws `InternalError`: for what only a fault in Heddle can bring about.
[[noreturn]] void fail_internally(std::string cause, CallSite site = CallSite::here());

}  // namespace heddle
