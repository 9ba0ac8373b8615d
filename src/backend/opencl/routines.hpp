#pragma once

// Functions in OpenCL C for what its operators cannot say. A kernel gets only those that it calls.
//
// A routine's name starts with `isa_`. One that ends in `_$` is written once for each float format,
// whose name then stands for every `$`; `bits_$`, `sign_$`, `infinity_$`, `one_$`, `fraction_$`
// and `bias_$` describe that format. Empty lines part the routines.

#include <initializer_list>
#include <string>
#include <string_view>

#include "backend/opencl/prelude.hpp"
#include "base/float_format.hpp"

namespace heddle::opencl {

/// A call of `isa_NAME`, which it defines.
[[nodiscard]] std::string call(std::string_view name, std::initializer_list<std::string> arguments,
                               Prelude& prelude);
/// A call of `isa_NAME_$` for a format: `f16`, `bf16`, `tf32`, `f32` or `f64`.
[[nodiscard]] std::string call(std::string_view name, ptx::Type format,
                               std::initializer_list<std::string> arguments, Prelude& prelude);

/// As a routine takes it.
[[nodiscard]] std::string name_of(RoundingMode rounding);

extern const std::string_view integer_routines;
extern const std::string_view float_routines;
extern const std::string_view soft_float_routines;

}  // namespace heddle::opencl
