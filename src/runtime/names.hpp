#pragma once

// From the names that a C++ programmer uses to those in the PTX.

#include <string>
#include <string_view>

#include "base/source_name.hpp"
#include "runtime/access.hpp"

namespace heddle::runtime {

/// What a name expression was lowered to; any other name as it is.
[[nodiscard]] std::string lowered_name(const detail::LoadedModule& module, std::string_view name);

/// By its name in the PTX, by a name expression, or by its C++ name where no overload shares that.
[[nodiscard]] const ptx::Signature& find_kernel(const detail::LoadedModule& module,
                                                std::string_view name, CallSite site);

}  // namespace heddle::runtime
