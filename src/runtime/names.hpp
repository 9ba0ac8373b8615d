#pragma once

// From the names that a C++ programmer uses to those in the PTX.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/source_name.hpp"
#include "runtime/access.hpp"

namespace heddle::runtime {

struct KernelChoice {
  std::string symbol;  ///< in the PTX
  std::string name;    ///< as in C++, with the types of the parameters if it is overloaded
};

/// The kernels to offer a user: those that the toolkit's headers bring count only among themselves.
[[nodiscard]] std::vector<KernelChoice> kernel_choices(std::span<const ptx::Signature> kernels);

/// Whether only a compiler can tell what the name means: `scan<float>`, or `(void(*)(int*))fill`.
[[nodiscard]] bool is_name_expression(std::string_view name);

/// What a name expression was lowered to; any other name as it is.
[[nodiscard]] std::string lowered_name(const detail::LoadedModule& module, std::string_view name);

/// By its name in the PTX, by a name expression, or by its C++ name: `fill`, or `fill(int*)`.
[[nodiscard]] const ptx::Signature& find_kernel(const detail::LoadedModule& module,
                                                std::string_view name, CallSite site);

}  // namespace heddle::runtime
