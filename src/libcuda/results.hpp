#pragma once

#include "heddle/error.hpp"
#include "libcuda/constants.hpp"

namespace heddle::libcuda {

/// Such as `CUDA_ERROR_INVALID_VALUE`; null for a number that is no result.
[[nodiscard]] const char* name_of(Result result);

[[nodiscard]] Result result_for(ErrorCode code);

}  // namespace heddle::libcuda
